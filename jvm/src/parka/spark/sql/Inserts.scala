package parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.TableOutputResolver
import org.apache.spark.sql.catalyst.expressions.{Alias, Cast, EvalMode, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.parkabridge.SparkVersion
import org.apache.spark.sql.types.{StringType, StructField, StructType}

import parka.spark.{HudiTable, Options, ParkaException}
import parka.spark.write.{Statement, Write}

/** `INSERT`, and a DataFrame's `insertInto` and `writeTo`. */
private[sql] object Inserts {
  private val OverwriteMode = "hoodie.datasource.overwrite.mode"

  def of(insert: InsertIntoStatement, table: HudiTable): HudiCommand = {
    if (insert.ifPartitionNotExists)
      throw ParkaException.unsupported(
        s"INSERT OVERWRITE of ${table.name} can't have IF NOT EXISTS. Leave it out")
    val constants = insert.partitionSpec.collect { case (name, Some(value)) => name -> value }
    Insert(table, insert.query, insert.overwrite, insert.byName, insert.userSpecifiedCols,
      constants).command(Options.empty)
  }

  def of(write: V2WriteCommand, table: HudiTable): HudiCommand = {
    val (overwrites, options) = write match {
      case append: AppendData => false -> Options.of(append.writeOptions)
      case some: OverwritePartitionsDynamic =>
        true -> (Options.of(some.writeOptions) + (OverwriteMode -> "DYNAMIC"))
      case all: OverwriteByExpression if all.deleteExpr == Literal.TrueLiteral =>
        // `writeTo.overwrite` means every row, where `insertInto` follows the table's mode.
        val mode = if (all.isByName) Options.of(OverwriteMode -> "STATIC") else Options.empty
        true -> (Options.of(all.writeOptions) ++ mode)
      case _ =>
        throw ParkaException.unsupported(
          s"${table.name} is overwritten whole or by partitions, and not by a condition. " +
            "Use overwritePartitions, or MERGE")
    }
    Insert(table, write.query, overwrites, write.isByName, Nil, Map.empty).command(
      options.without("path"))
  }

  /** @param constants the values of its PARTITION clause */
  private final case class Insert(table: HudiTable, query: LogicalPlan, overwrites: Boolean,
      isByName: Boolean, listed: Seq[String], constants: Map[String, String]) {
    private val target = table.forChanges

    def command(more: Options): HudiCommand = HudiCommand.withoutRows(
      s"INSERT ${if (overwrites) "OVERWRITE" else "INTO"} ${table.name}") { spark =>
      val values = constants.toSeq.map { case (name, text) =>
        val column = columnNamed(spark, name)
        if (!target.partitionColumns.contains(column.name))
          throw ParkaException.invalid(s"$name is not a partition column of ${table.name}")
        column.name -> Cast(Literal.create(text, StringType), column.dataType,
          Some(spark.sessionState.conf.sessionLocalTimeZone), EvalMode.ANSI)
      }
      val partition = values.map { case (name, value) =>
        name -> Option(Cast(value, StringType, Some("UTC")).eval()).map(_.toString)
      }
      val mode =
        Options.of(OverwriteMode -> spark.conf.get("spark.sql.sources.partitionOverwriteMode"))
      val statement =
        if (overwrites) Statement(Statement.InsertOverwrite, partition)
        else Statement(Statement.Insert)
      Write(target.location, mode ++ target.options ++ more, statement = statement).run(
        SparkVersion.ofRows(spark, fitted(spark, values.toMap)))
    }

    private def columnNamed(spark: SparkSession, name: String): StructField =
      target.dataColumns
        .find(column => spark.sessionState.conf.resolver(column.name, name))
        .getOrElse {
          throw ParkaException.invalid(s"${table.name} has no column $name to write. " +
            s"It has ${target.dataColumns.fieldNames.mkString(", ")}")
        }

    private def fitted(spark: SparkSession, values: Map[String, Expression]): LogicalPlan = {
      val analyzed = SparkVersion.ofRows(spark, query).queryExecution.analyzed
      val withoutMeta = analyzed.output.filterNot(column => HudiTable.MetaColumns(column.name))
      val named = if (isByName) withoutMeta.map(_.name) else listed
      val wanted =
        if (named.isEmpty) target.dataColumns.filterNot(column => values.contains(column.name))
        else named.map(columnNamed(spark, _))
      val all = wanted.map(_.name) ++ values.keys
      for (name <- all.diff(all.distinct))
        throw ParkaException.invalid(s"the column $name is given twice")
      // `SELECT *` from another table brings its meta columns too.
      val stated =
        if (!isByName && analyzed.output.size == wanted.size) analyzed.output else withoutMeta
      // Java Hudi goes by name whenever the query has every name that it needs.
      val resolver = spark.sessionState.conf.resolver
      val hasNames = listed.isEmpty && wanted.forall(column =>
        stated.count(one => resolver(one.name, column.name)) == 1
      )
      val converted = TableOutputResolver.resolveOutputColumns(table.name,
        DataTypeUtils.toAttributes(StructType(wanted)), Project(stated, analyzed), hasNames,
        spark.sessionState.conf)
      val sources = wanted.map(_.name).zip(converted.output).toMap ++ values
      Project(
        target.dataColumns.map(column =>
          Alias(sources.getOrElse(column.name, Literal(null, column.dataType)), column.name)()
        ), converted)
    }
  }
}

package parka.spark.sql

import org.apache.spark.sql.{SaveMode, SparkSession}
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.analysis.{
  NoSuchTableException,
  ResolvedIdentifier,
  TableAlreadyExistsException
}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.command.ExecutedCommandExec
import org.apache.spark.sql.parkabridge.SparkVersion
import org.apache.spark.sql.types.StructType

import parka.spark.{HoodieCatalog, HudiTable, Options, ParkaException}
import parka.spark.arrow.ArrowTypes
import parka.spark.write.{Statement, Write}

/** `CREATE TABLE AS`, `REPLACE TABLE` and `saveAsTable`. Spark's own way would keep a DataFrame's
  * options from the table's definition, and would drop a table before the query that replaces it
  * has read it.
  */
object TablesFromQueries extends SparkStrategy {
  override def apply(plan: LogicalPlan): Seq[SparkPlan] = {
    val command = plan match {
      case p: CreateTableAsSelect =>
        definitionOf(p, p.name, p.tableSpec, p.writeOptions).map { table =>
          HudiCommand.withoutRows(s"CREATE TABLE ${table.name}") { spark =>
            if (!spark.sessionState.catalog.tableExists(table.name))
              create(spark, table, Some(p.query))
            else if (!p.ignoreIfExists)
              throw new TableAlreadyExistsException(table.name.database.get, table.name.table)
          }
        }
      case p: ReplaceTableAsSelect =>
        definitionOf(p, p.name, p.tableSpec, p.writeOptions)
          .map(replacing(_, Some(p.query), p.orCreate))
      case p: ReplaceTable =>
        definitionOf(p, p.name, p.tableSpec, Map.empty).map(replacing(_, None, p.orCreate))
      case _ => None
    }
    command.map(ExecutedCommandExec(_)).toSeq
  }

  private def definitionOf(plan: V2CreateTablePlan, name: LogicalPlan, spec: TableSpecBase,
      writeOptions: Map[String, String]): Option[TableDefinition] =
    (name, spec) match {
      case (ResolvedIdentifier(_: HoodieCatalog, identifier), stated: TableSpec)
          if CatalogEntries.isHudi(stated.provider) =>
        // A later INSERT mustn't overwrite the table because this write did.
        val options = Options.of(writeOptions).without("path")
        val lasting = options.without("hoodie.datasource.write.operation").entries
        val properties = stated.properties ++ stated.options ++ lasting ++ stated.location.map(
          "location" -> _) ++ stated.comment.map("comment" -> _)
        val columns = ArrowTypes.plain(
          StructType(plan.tableSchema.filterNot(column => HudiTable.MetaColumns(column.name))))
        Some(TableDefinition(TableIdentifier(identifier.name, identifier.namespace.lastOption),
            columns, plan.partitioning, properties, options))
      case _ => None
    }

  private def create(
      spark: SparkSession, definition: TableDefinition, query: Option[LogicalPlan]): Unit = {
    for (
      location <- definition.location(spark)
      if query.nonEmpty && hasTable(location, optionsOf(spark, definition))
    )
      throw ParkaException.invalid(
        s"there is a table at $location already. Choose another place, or attach it and INSERT")
    definition.create(spark)
    val table = CatalogEntries.find(spark, definition.name, optionsOf(spark, definition)).get
    for (rows <- query.map(SparkVersion.ofRows(spark, _)))
      try Write(table.location, table.options, statement = Statement(Statement.Create)).run(rows)
      catch {
        case failure: Exception if SparkVersion.ofRows(spark, table.forChanges.relation).isEmpty =>
          CatalogEntries.purge(spark, definition.name)
          throw failure
      }
  }

  private def optionsOf(spark: SparkSession, definition: TableDefinition): Options =
    Options.of(definition.declared) ++ CatalogEntries.sessionOptions(spark,
      definition.name) ++ definition.firstWrite

  private def hasTable(location: String, options: Options): Boolean =
    try new HudiTable(location, options).snapshot.path.nonEmpty
    catch { case missing: ParkaException if missing.status == ParkaException.NotFound => false }

  private def replacing(
      definition: TableDefinition, query: Option[LogicalPlan], orCreate: Boolean): HudiCommand =
    HudiCommand.withoutRows(s"REPLACE TABLE ${definition.name}") { spark =>
      val (catalog, name) = (spark.sessionState.catalog, definition.name)
      val location = definition.properties.get("location").map(Options.qualified(spark, _))
      CatalogEntries.find(spark, name) match {
        case Some(old) if location.forall(samePath(_, old.location)) =>
          overwrite(spark, old, definition, query)
        case _ if catalog.tableExists(name) =>
          throw ParkaException.unsupported(
            s"$name can be replaced only by a Hudi table at the same location, " +
              "and only if it is one. Drop it first")
        case _ if orCreate => create(spark, definition, query)
        case _ => throw new NoSuchTableException(name.database.get, name.table)
      }
    }

  private def samePath(a: String, b: String): Boolean =
    Set(a, b).map(_.replaceFirst("^file:/+", "/").stripSuffix("/")).size == 1

  private def overwrite(spark: SparkSession, old: HudiTable, definition: TableDefinition,
      query: Option[LogicalPlan]): Unit = {
    val rows = SparkVersion.ofRows(spark, query.getOrElse(LocalRelation(definition.columns)))
    val usual = Options.of(
      "hoodie.table.name" -> definition.name.table,
      "hoodie.datasource.write.hive_style_partitioning" -> "true",
      "hoodie.datasource.write.partitionpath.field" -> definition.partitionColumns.mkString(",")
    )
    Write(old.location, usual ++ optionsOf(spark, definition), SaveMode.Overwrite,
      Statement(Statement.Create)).run(rows)
    val entry = spark.sessionState.catalog.getTableMetadata(definition.name)
    val kept = entry.properties -- CatalogEntries.declared(entry).keys
    val storage = entry.storage.copy(
      properties = entry.storage.properties -- CatalogEntries.declared(entry).keys)
    spark.sessionState.catalog.alterTable(entry.copy(properties = kept ++ CatalogEntries.storable(
          definition.declared), storage = storage, comment = definition.properties.get("comment")))
  }
}

package parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan

import parka.spark.{HudiTable, Options, ParkaException}
import parka.spark.read.ReadOptions._

/** Hudi's table-valued functions. Each takes a table's name or its path first. */
object TableFunctions {
  private type Builder = Seq[Expression] => LogicalPlan

  def all: Seq[(FunctionIdentifier, ExpressionInfo, Builder)] = Seq(
    function("hudi_query", "'snapshot' or 'read_optimized'") {
      case Seq(table, kind @ ("snapshot" | "read_optimized")) =>
        open(table, Options.of(QueryType -> kind)).relation
    },
    function("hudi_table_changes", "'latest_state' or 'cdc', a start, and optionally an end") {
      case Seq(table, format, start, end @ _*) if end.size < 2 =>
        open(table,
          Options.of(Seq(QueryType -> "incremental", Format -> format, Begin -> start) ++ end.map(
              End -> _): _*)).relation
    }
  ) ++ Seq("hudi_query_timeline", "hudi_filesystem_view", "hudi_metadata").map { name =>
    function(name, "perhaps one more argument") { case table +: rest =>
      val arguments = (open(table, Options.empty).location +: rest).map(EngineSql.quoted)
      EngineSql.run(SparkSession.active, s"SELECT * FROM $name(${arguments.mkString(", ")})", Nil)
    }
  }

  private def function(name: String, takes: String)(
      build: PartialFunction[Seq[String], LogicalPlan]) = {
    def misuse = ParkaException.invalid(s"$name takes constants: a table, and then $takes")
    val builder: Builder = arguments => {
      val texts = arguments.map(argument =>
        Option(argument)
          .filter(_.foldable)
          .flatMap(a => Option(a.eval()))
          .getOrElse(throw misuse)
          .toString
      )
      build.applyOrElse(texts, (_: Seq[String]) => throw misuse)
    }
    (FunctionIdentifier(name), new ExpressionInfo(getClass.getName, name), builder)
  }

  private def open(table: String, options: Options): HudiTable = {
    val spark = SparkSession.active
    if (table.contains("/"))
      new HudiTable(Options.qualified(spark, table),
        Options.ofSession(spark, takesHoodieSettings = true) ++ options)
    else
      CatalogEntries
        .find(spark, spark.sessionState.sqlParser.parseTableIdentifier(table), options)
        .getOrElse {
          throw ParkaException.invalid(
            s"there is no Hudi table $table. Give a table's name or its path")
        }
  }
}

package parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.analysis.UnresolvedFunction
import org.apache.spark.sql.catalyst.expressions.{
  AttributeReference,
  Literal,
  NamedArgumentExpression
}
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation
import org.apache.spark.sql.parkabridge.SparkVersion
import org.apache.spark.sql.types.IntegerType

import parka.spark.{Options, ParkaException}
import parka.spark.read.ReadOptions._

/** The procedure that the engine can't run, since it makes a view in Spark's session. */
private[sql] object Procedures {
  private val CopyToView = """(?is)CALL (copy_to_temp_view\s*\(.*\))[\s;]*""".r
  private val Parameters = Seq("table", "query_type", "view_name", "begin_instance_time",
    "end_instance_time", "as_of_instant", "replace", "global")
  private val OptionOf = Map("query_type" -> QueryType, "begin_instance_time" -> Begin,
    "end_instance_time" -> End, "as_of_instant" -> AsOf)

  /** None for any other statement. */
  def inSpark(spark: SparkSession, statement: String): Option[LocalRelation] =
    Some(statement).collect { case CopyToView(call) =>
      val arguments = argumentsOf(spark, call)
      val name = spark.sessionState.sqlParser.parseTableIdentifier(arguments("table"))
      val options = Options.of(arguments.collect {
        case (parameter, value) if OptionOf.contains(parameter) && value.nonEmpty =>
          OptionOf(parameter) -> value
      })
      val table = CatalogEntries
        .find(spark, name, options)
        .getOrElse(throw ParkaException.invalid(s"there is no Hudi table $name"))
      val (rows, view) = (SparkVersion.ofRows(spark, table.relation), arguments("view_name"))
      (arguments.get("global").contains("true"), arguments.get("replace").contains("true")) match {
        case (false, false) => rows.createTempView(view)
        case (false, true) => rows.createOrReplaceTempView(view)
        case (true, false) => rows.createGlobalTempView(view)
        case (true, true) => rows.createOrReplaceGlobalTempView(view)
      }
      LocalRelation(Seq(AttributeReference("status", IntegerType)()), Seq(InternalRow(0)))
    }

  private def argumentsOf(spark: SparkSession, call: String): Map[String, String] = {
    def misuse = ParkaException.invalid(
      s"copy_to_temp_view takes constants for ${Parameters.mkString(", ")}, " +
        "and needs table and view_name")
    val stated = spark.sessionState.sqlParser
      .parseExpression(call)
      .asInstanceOf[UnresolvedFunction]
      .arguments
      .zipWithIndex
      .map {
        case (NamedArgumentExpression(name, Literal(value, _)), _) if Parameters.contains(name) =>
          name -> String.valueOf(value)
        case (Literal(value, _), index) if index < Parameters.size =>
          Parameters(index) -> String.valueOf(value)
        case _ => throw misuse
      }
    stated.toMap.withDefault(_ => throw misuse)
  }
}

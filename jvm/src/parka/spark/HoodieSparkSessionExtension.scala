package parka.spark

import org.apache.spark.sql.SparkSessionExtensions

import parka.spark.sql.{HudiParser, Statements, TableFunctions, TablesFromQueries}

/** For `spark.sql.extensions`: the statements that change Hudi's tables, `CALL`, and the `hudi_`
  * functions.
  */
final class HoodieSparkSessionExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    extensions.injectParser((_, parser) => HudiParser.around(parser))
    extensions.injectResolutionRule(new Statements(_))
    extensions.injectPlannerStrategy(_ => TablesFromQueries)
    TableFunctions.all.foreach(extensions.injectTableFunction)
  }
}

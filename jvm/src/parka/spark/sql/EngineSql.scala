package parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.{InternalRow, TableIdentifier}
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.catalyst.util.quoteIdentifier
import org.apache.spark.sql.parkabridge.SparkInternals

import parka.spark.{HudiTable, Options}
import parka.spark.arrow.BatchReader
import parka.spark.engine.Operation.{text, texts}
import parka.spark.write.Driver

/** Has the engine's own SQL run a statement that needs no query of Spark's, such as `CALL` or
  * `ALTER TABLE`.
  */
object EngineSql {

  /** Unless the engine can reach Spark's catalog, it is told of `tables` in a catalog of the
    * moment.
    */
  def run(spark: SparkSession, statement: String, tables: Seq[HudiTable]): LocalRelation = {
    val metastore = CatalogEntries.metastore(spark)
    val current = quoteIdentifier(spark.sessionState.catalog.getCurrentDatabase)
    val entries =
      if (metastore.isEmpty) tables.flatMap(table => table.entry.map(table.location -> _)) else Nil
    val declarations = entries.flatMap { case (location, entry) =>
      Seq(
        s"CREATE DATABASE IF NOT EXISTS ${quoteIdentifier(entry.database)}",
        s"CREATE TABLE ${quoted(entry.identifier)} USING hudi LOCATION ${quoted(
            location)}${propertiesClause(CatalogEntries.declared(entry))}"
      )
    }
    val settings = Seq(
      "SET spark.sql.variable.substitute = false", // Spark has done that.
      "SET spark.sql.extensions = org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
      s"SET TIME ZONE ${quoted(spark.sessionState.conf.sessionLocalTimeZone)}"
    ) ++ Seq(s"CREATE DATABASE IF NOT EXISTS $current").filter(_ =>
      metastore.isEmpty
    ) :+ s"USE $current"
    runScript(spark, (settings ++ declarations :+ statement).mkString("; "), metastore)
  }

  private def runScript(
      spark: SparkSession, script: String, metastore: Option[String]): LocalRelation = {
    val options = Options.ofSession(spark, takesHoodieSettings = true)
    val warehouse = SparkInternals.temporaryFolder()
    try
      new Driver(spark, options, _ => spark.emptyDataFrame).run { operation =>
        operation
          .call(_.sql(_, text(script), text(warehouse.getPath), text(metastore), texts(options)))
        BatchReader.using(operation) { reader =>
          LocalRelation(DataTypeUtils.toAttributes(reader.columns),
            reader.rows().toVector: Seq[InternalRow])
        }
      }
    finally SparkInternals.deleteFolder(warehouse)
  }

  def quoted(text: String): String = Literal(text).sql

  def quoted(name: TableIdentifier): String =
    (name.database.toSeq :+ name.table).map(quoteIdentifier).mkString(".")

  def propertiesClause(properties: Map[String, String]): String =
    if (properties.isEmpty) ""
    else
      properties
        .map { case (key, value) => s"${quoted(key)} = ${quoted(value)}" }
        .mkString(" TBLPROPERTIES (", ", ", ")")
}

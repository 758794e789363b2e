package parka.spark

import java.time.Instant
import java.time.temporal.ChronoUnit
import java.util.{Map => JavaMap}

import scala.collection.JavaConverters._

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.connector.catalog.{
  Column,
  DelegatingCatalogExtension,
  Identifier,
  Table
}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.types.{StructField, StructType}

import parka.spark.read.ReadOptions
import parka.spark.sql.{CatalogEntries, TableDefinition}

/** For `spark.sql.catalog.spark_catalog`. It opens and creates Hudi's tables, and leaves all else
  * to Spark.
  */
final class HoodieCatalog extends DelegatingCatalogExtension {
  private def spark = SparkSession.active

  private def nameOf(identifier: Identifier) =
    TableIdentifier(identifier.name, identifier.namespace.lastOption)

  private def find(identifier: Identifier, more: (String, String)*): Option[Table] =
    if (identifier.namespace.length != 1) None
    else CatalogEntries.find(spark, nameOf(identifier), Options.of(more: _*))

  override def loadTable(identifier: Identifier): Table =
    find(identifier).getOrElse(super.loadTable(identifier))

  /** A version is an instant. */
  override def loadTable(identifier: Identifier, version: String): Table =
    find(identifier, ReadOptions.AsOf -> version).getOrElse(super.loadTable(identifier, version))

  override def loadTable(identifier: Identifier, micros: Long): Table = {
    val time = Instant.EPOCH.plus(micros, ChronoUnit.MICROS).toString
    find(identifier, ReadOptions.AsOf -> time).getOrElse(super.loadTable(identifier, micros))
  }

  /** Unlike Spark's own, it deletes an external table's files too. */
  override def purgeTable(identifier: Identifier): Boolean =
    CatalogEntries.purge(spark, nameOf(identifier)) || super.purgeTable(identifier)

  override def createTable(identifier: Identifier, columns: Array[Column],
      partitioning: Array[Transform], properties: JavaMap[String, String]): Table =
    if (!CatalogEntries.isHudi(Option(properties.get("provider"))))
      super.createTable(identifier, columns, partitioning, properties)
    else {
      val fields = columns.map { column =>
        if (column.defaultValue != null || column.generationExpression != null)
          throw ParkaException.unsupported(
            s"the column ${column.name} can't have a default or a generated value. Leave that out")
        Option(column.comment).foldLeft(StructField(column.name, column.dataType, column.nullable))(
          _.withComment(_))
      }
      TableDefinition(nameOf(identifier), StructType(fields), partitioning.toSeq,
        properties.asScala.toMap).create(spark)
      loadTable(identifier)
    }
}

package parka.spark.sql

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.{CatalogStorageFormat, CatalogTable, CatalogTableType}
import org.apache.spark.sql.catalyst.util.quoteIdentifier
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructType}

import parka.spark.{HudiTable, Options, ParkaException}
import parka.spark.sql.EngineSql.quoted

/** What `CREATE TABLE` says. `properties` are as Spark gives them to a catalog. `firstWrite` has
  * the options that aren't the table's own.
  */
final case class TableDefinition(name: TableIdentifier, columns: StructType,
    partitioning: Seq[Transform], properties: Map[String, String],
    firstWrite: Options = Options.empty) {
  val declared: Map[String, String] =
    CatalogEntries.withoutBookkeeping(properties.map { case (key, value) =>
      key.stripPrefix("option.") -> value
    })

  def partitionColumns: Seq[String] = partitioning.map { transform =>
    if (transform.name != "identity")
      throw ParkaException.unsupported(
        s"a Hudi table is partitioned by columns, and not by ${transform.describe}. " +
          "Add a column with those values")
    transform.references.head.fieldNames.mkString(".")
  }

  /** None if the engine is to choose a folder that is vacant. */
  def location(spark: SparkSession): Option[String] = {
    val usual = Some(name)
      .filter(_ => CatalogEntries.metastore(spark).isEmpty)
      .map(spark.sessionState.catalog.defaultTablePath)
    properties
      .get("location")
      .map(Options.qualified(spark, _))
      .orElse(usual.map(new Path(_).toString))
  }

  /** Creates the table, or attaches to the one at its location, and enters it in the catalog. */
  def create(spark: SparkSession): Unit = {
    val catalog = spark.sessionState.catalog
    if (CatalogEntries.metastore(spark).nonEmpty)
      EngineSql.run(spark, statement(this.location(spark)), Nil)
    else {
      val location = this.location(spark).get
      val database = quoteIdentifier(name.database.getOrElse(catalog.getCurrentDatabase))
      EngineSql.run(spark, s"CREATE DATABASE IF NOT EXISTS $database; ${statement(Some(location))}",
        Nil)
      val table = new HudiTable(location,
        Options.of(declared) ++ Options.ofSession(spark, takesHoodieSettings = false))
      val entry = CatalogTable(
        identifier = name,
        tableType =
          if (properties.contains("location")) CatalogTableType.EXTERNAL
          else CatalogTableType.MANAGED,
        storage = CatalogStorageFormat.empty.copy(locationUri = Some(new Path(location).toUri)),
        schema = table.columnsLike(columns),
        provider = Some("hudi"),
        partitionColumnNames = table.partitionColumns,
        properties = CatalogEntries.storable(declared),
        comment = properties.get("comment")
      )
      catalog.createTable(entry, ignoreIfExists = false, validateLocation = false)
    }
  }

  private def statement(location: Option[String]): String = {
    def list(prefix: String, items: Seq[String]) =
      if (items.isEmpty) "" else items.mkString(s" $prefix(", ", ", ")")
    val declarations =
      columns.filterNot(column => HudiTable.MetaColumns(column.name)).map { column =>
        val comment = column.getComment().fold("")(text => s" COMMENT ${quoted(text)}")
        val nullability = if (column.nullable) "" else " NOT NULL"
        s"${quoteIdentifier(column.name)} ${typeSql(column.dataType)}$nullability$comment"
      }
    Seq(
      s"CREATE TABLE ${quoted(name)}${list("", declarations)} USING hudi",
      list("PARTITIONED BY ", partitionColumns.map(quoteIdentifier)),
      location.fold("")(path => s" LOCATION ${quoted(path)}"),
      properties.get("comment").fold("")(text => s" COMMENT ${quoted(text)}"),
      EngineSql.propertiesClause(declared)
    ).mkString
  }

  // Spark's own doesn't quote a field's comment safely.
  private def typeSql(dataType: DataType): String = dataType match {
    case ArrayType(element, _) => s"ARRAY<${typeSql(element)}>"
    case MapType(key, value, _) => s"MAP<${typeSql(key)}, ${typeSql(value)}>"
    case StructType(fields) =>
      fields
        .map(f => s"${quoteIdentifier(f.name)}: ${typeSql(f.dataType)}")
        .mkString("STRUCT<", ", ", ">")
    case _ => dataType.sql
  }
}

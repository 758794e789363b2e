package parka.spark

import java.util.{EnumSet, Map => JavaMap, Set => JavaSet}

import scala.collection.JavaConverters._

import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.catalyst.util.quoteIdentifier
import org.apache.spark.sql.connector.catalog.{SupportsRead, Table, TableCapability}
import org.apache.spark.sql.connector.catalog.TableCapability._
import org.apache.spark.sql.connector.expressions.{Expressions, Transform}
import org.apache.spark.sql.connector.read.ScanBuilder
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.types.{StructField, StructType}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import parka.spark.read.{HudiScanBuilder, ReadOptions, Snapshot}
import parka.spark.sql.CatalogEntries

/** A table, as it stood when Spark first asked about it.
  *
  * @param entry
  *   its entry in Spark's catalog, if it was found by name
  * @param declared
  *   the columns that the user gave for a read, if any
  */
class HudiTable(
    val location: String, val options: Options, val entry: Option[CatalogTable] = None,
    declared: Option[StructType] = None, open: Option[Snapshot] = None
) extends Table
    with SupportsRead {

  // Spark also asks for the table that a write is about to create.
  lazy val snapshot: Snapshot = open.getOrElse(Snapshot.open(location, options, forChanges = false))

  /** The partition fields that are whole columns. A catalog's table has those last. */
  def partitionColumns: Seq[String] =
    snapshot.partitionFields.flatMap(field =>
      snapshot.columns.fieldNames.find(_.equalsIgnoreCase(field))
    )

  def dataColumns: StructType =
    StructType(schema.filterNot(column => HudiTable.MetaColumns(column.name)))

  /** The same table at another snapshot's name. */
  def at(name: String): HudiTable =
    new HudiTable(location, options, entry, declared, Some(snapshot.copy(name = name)))

  /** For a statement that changes rows, which must see all that are there now. */
  def forChanges: HudiTable = {
    val current = ReadOptions.withoutRange(options)
    new HudiTable(location, current, entry, None,
      Some(Snapshot.open(location, current, forChanges = true)))
  }

  def relation: DataSourceV2Relation = DataSourceV2Relation.create(this, None, None)

  override def name: String = entry.fold(location)(_.identifier.unquotedString)

  /** In a catalog's order, with these comments. */
  def columnsLike(commented: Seq[StructField]): StructType = {
    val comments = commented.flatMap(column => column.getComment().map(column.name -> _)).toMap
    val ordered = snapshot.columns.sortBy(column => partitionColumns.indexOf(column.name))
    StructType(ordered.map(column => comments.get(column.name).fold(column)(column.withComment)))
  }

  override lazy val schema: StructType =
    declared.getOrElse(entry.fold(snapshot.columns)(found => columnsLike(found.schema)))

  override def partitioning: Array[Transform] =
    if (entry.isEmpty) Array.empty
    else partitionColumns.map(name => Expressions.identity(quoteIdentifier(name))).toArray

  override def properties: JavaMap[String, String] =
    entry.fold(Map.empty[String, String])(CatalogEntries.shownProperties).asJava

  // A write goes through DefaultSource or sql.Statements, since it needs shuffles of its own.
  override def capabilities: JavaSet[TableCapability] =
    EnumSet.of(BATCH_READ, MICRO_BATCH_READ, ACCEPT_ANY_SCHEMA)

  override def newScanBuilder(stated: CaseInsensitiveStringMap): ScanBuilder = {
    val more = Options.of(stated.asCaseSensitiveMap.asScala).without("path", "paths")
    val hasNews = !more.entries.forall(options.entries.contains)
    new HudiScanBuilder(
      if (hasNews) new HudiTable(location, options ++ more, entry, Some(schema)) else this)
  }

  // Spark reuses a cached plan only for an equal table.
  override def equals(other: Any): Boolean = other match {
    case that: HudiTable => identity == that.identity
    case _ => false
  }

  override def hashCode: Int = location.hashCode

  private def identity = (location, snapshot, options, schema)
}

object HudiTable {
  val KeyColumn = "_hoodie_record_key"
  val PartitionColumn = "_hoodie_partition_path"
  val MetaColumns: Set[String] =
    Set("_hoodie_commit_time", "_hoodie_commit_seqno", KeyColumn, PartitionColumn,
      "_hoodie_file_name", "_hoodie_operation")
}

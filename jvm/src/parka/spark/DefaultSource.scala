package parka.spark

import java.util.{Map => JavaMap}

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{DataFrame, Row, SaveMode, SparkSession, SQLContext}
import org.apache.spark.sql.catalyst.expressions.{And, Attribute, Expression, SubqueryExpression}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan, Project}
import org.apache.spark.sql.connector.catalog.{Table, TableProvider}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.execution.streaming.{Sink, Source}
import org.apache.spark.sql.parkabridge.SparkVersion
import org.apache.spark.sql.sources.{
  BaseRelation,
  CatalystScan,
  CreatableRelationProvider,
  DataSourceRegister,
  RelationProvider,
  SchemaRelationProvider,
  StreamSinkProvider,
  StreamSourceProvider
}
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import parka.spark.sql.CatalogEntries
import parka.spark.write.{HudiSink, Write}

/** `format("parka")`. Reads go through DataSource V2. Spark hands writes to the older interfaces,
  * which alone have every save mode and give the whole DataFrame.
  */
class DefaultSource
    extends TableProvider
    with DataSourceRegister
    with RelationProvider
    with SchemaRelationProvider
    with CreatableRelationProvider
    with StreamSinkProvider
    with StreamSourceProvider {
  override def shortName(): String = "parka"
  override def supportsExternalMetadata(): Boolean = true

  // The table says what its columns are once it is opened, which a write may not need.
  override def inferSchema(options: CaseInsensitiveStringMap): StructType = new StructType

  override def getTable(schema: StructType, partitioning: Array[Transform],
      properties: JavaMap[String, String]): Table =
    tableFor(SparkSession.active, Options.of(properties.asScala), Some(schema).filter(_.nonEmpty))

  override def createRelation(context: SQLContext, parameters: Map[String, String]): BaseRelation =
    new HudiRelation(context, () => tableFor(context.sparkSession, Options.of(parameters), None))

  override def createRelation(context: SQLContext, parameters: Map[String, String],
      schema: StructType): BaseRelation =
    createRelation(context, parameters)

  override def createRelation(context: SQLContext, mode: SaveMode, parameters: Map[String, String],
      rows: DataFrame): BaseRelation = {
    val stated = Options.of(parameters)
    val partitionBy = stated
      .get(DataSourceUtils.PARTITIONING_COLUMNS_KEY)
      .map(DataSourceUtils.decodePartitioningColumns)
    val options = writeOptions(rows.sparkSession,
      stated.without(DataSourceUtils.PARTITIONING_COLUMNS_KEY), partitionBy.getOrElse(Nil))
    Write(locationIn(rows.sparkSession, stated), options, mode).run(rows)
    new BaseRelation {
      override def sqlContext: SQLContext = context
      override def schema: StructType = rows.schema
    }
  }

  override def createSink(context: SQLContext, parameters: Map[String, String],
      partitionBy: Seq[String], mode: OutputMode): Sink = {
    val (spark, stated) = (context.sparkSession, Options.of(parameters))
    // Each batch of a complete query has all its rows. An update's changed rows are upserts.
    val saveMode = if (mode == OutputMode.Complete) SaveMode.Overwrite else SaveMode.Append
    new HudiSink(spark, locationIn(spark, stated), writeOptions(spark, stated, partitionBy),
      saveMode)
  }

  // Spark asks for these columns of a table that has the older sink, though it then reads by V2.
  override def sourceSchema(context: SQLContext, schema: Option[StructType], provider: String,
      parameters: Map[String, String]): (String, StructType) =
    shortName() -> schema
      .getOrElse(tableFor(context.sparkSession, Options.of(parameters), None).schema)

  override def createSource(context: SQLContext, checkpoint: String, schema: Option[StructType],
      provider: String, parameters: Map[String, String]): Source =
    throw ParkaException.unsupported(
      "to stream a table by its name, set spark.sql.catalog.spark_catalog to " +
        "parka.spark.HoodieCatalog. Or give its path")

  private def tableFor(
      spark: SparkSession, stated: Options, declared: Option[StructType]): HudiTable = {
    // Jobs for Hudi 0.8 and older add a `*` for each level of partitions, and one for the files.
    val location = locationIn(spark, stated).replaceFirst("""(/\*)+/?$""", "")
    val options =
      Options.ofSession(spark, takesHoodieSettings = true) ++ CatalogEntries.withQueryType(stated)
    new HudiTable(location, options.without("path", "paths"), None, declared)
  }

  private def locationIn(spark: SparkSession, stated: Options): String = {
    val several =
      stated.get("paths").toSeq.flatMap(new ObjectMapper().readValue(_, classOf[Array[String]]))
    stated.get("path").toSeq ++ several match {
      case Seq(location) => Options.qualified(spark, location)
      case _ => throw ParkaException.invalid("give one path: that of the table's own folder")
    }
  }

  private def writeOptions(
      spark: SparkSession, stated: Options, partitionBy: Seq[String]): Options = {
    val partitioning =
      if (partitionBy.isEmpty) Options.empty
      else Options.of("hoodie.datasource.write.partitionpath.field" -> partitionBy.mkString(","))
    Options.ofSession(spark, takesHoodieSettings = false) ++ partitioning ++ stated.without("path")
  }
}

/** Spark refuses a name that two sources have, so these two step back if Hudi's own jar is there.
  */
sealed abstract class SourceInPlaceOfHudi(name: String) extends DefaultSource {
  override def shortName(): String = {
    val loader =
      Option(Thread.currentThread.getContextClassLoader).getOrElse(getClass.getClassLoader)
    if (loader.getResource("org/apache/hudi/DefaultSource.class") == null) name
    else s"parka-as-$name"
  }
}

final class HudiSource extends SourceInPlaceOfHudi("hudi")
final class ApacheHudiSource extends SourceInPlaceOfHudi("org.apache.hudi")

/** How Spark reads a catalog's table if the session lacks [[HoodieCatalog]]. Spark keeps such a
  * relation for the whole session, so each query opens the table again.
  */
private final class HudiRelation(override val sqlContext: SQLContext, open: () => HudiTable)
    extends BaseRelation
    with CatalystScan {
  override val schema: StructType = open().schema
  override def needConversion: Boolean = false

  override def buildScan(columns: Seq[Attribute], filters: Seq[Expression]): RDD[Row] = {
    val relation = open().relation
    val byName = relation.output.map(column => column.name -> column).toMap
    val conditions = filters
      .filter(f => f.deterministic && !SubqueryExpression.hasSubquery(f))
      .map(_.transform { case column: Attribute => byName(column.name) })
    val rows = conditions.reduceOption(And).fold[LogicalPlan](relation)(Filter(_, relation))
    val query = SparkVersion
      .ofRows(sqlContext.sparkSession, Project(columns.map(column => byName(column.name)), rows))
    query.queryExecution.toRdd.asInstanceOf[RDD[Row]]
  }
}

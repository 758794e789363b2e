package parka.spark.sql

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.{CatalogTable, CatalogTableType}
import org.apache.spark.sql.parkabridge.SinksThroughProvider
import org.slf4j.LoggerFactory

import parka.spark.{HudiTable, Options}
import parka.spark.engine.Native
import parka.spark.engine.Operation.text
import parka.spark.read.ReadOptions

/** Hudi's tables in Spark's own catalog. */
object CatalogEntries {
  private val ReadOptimized = "hoodie.query.as.ro.table"
  // Flink's `read.` options are for its own jobs, and would hide rows from Spark's.
  private val Bookkeeping = Seq(
    "spark[.]sql[.].*",
    "read[.].*",
    "last_commit_.*",
    "path",
    "provider",
    "owner",
    "comment",
    "location",
    "external",
    "EXTERNAL",
    "transient_lastDdlTime",
    "serialization[.]format",
    "numFiles",
    "totalSize",
    "bucketing_version"
  ).mkString("|").r

  def isHudi(provider: Option[String]): Boolean =
    provider.map(_.toLowerCase).exists(Set("hudi", "org.apache.hudi", "parka"))

  /** `more` go on top of the entry's options and the session's. */
  def find(spark: SparkSession, name: TableIdentifier, more: Options = Options.empty)
      : Option[HudiTable] = {
    val catalog = spark.sessionState.catalog
    val exists = name.database.forall(catalog.databaseExists) && catalog.tableExists(name)
    val entry = if (exists) Some(catalog.getTableMetadata(name)) else None
    entry
      .filter(found =>
        isHudi(found.provider) || found.storage.inputFormat.exists(_.contains(".Hoodie"))
      )
      .map(open(spark, _, more))
  }

  private def open(spark: SparkSession, found: CatalogTable, more: Options): HudiTable = {
    // Hive's own readers take this format for the base files alone.
    val isReadOptimized =
      found.storage.properties.get(ReadOptimized).map(_.equalsIgnoreCase("true")).getOrElse {
        !isHudi(found.provider) && found.storage.inputFormat.exists(
          _.endsWith(".HoodieParquetInputFormat"))
      }
    val all = Options.of(declared(found)) ++ queryType(isReadOptimized) ++ sessionOptions(spark,
      found.identifier) ++ more
    new HudiTable(new Path(found.location).toString, all, Some(found)) with SinksThroughProvider {
      override protected def sinkEntry: CatalogTable =
        found.copy(provider = Some(found.provider.filter(_ != "hive").getOrElse("hudi")),
          storage = found.storage.copy(properties = declared(found)))
    }
  }

  private def queryType(isReadOptimized: Boolean): Options =
    if (isReadOptimized) Options.of(ReadOptions.QueryType -> "read_optimized") else Options.empty

  /** They go on top of a table's own. In a metastore they keep the entry of that name up to date.
    */
  def sessionOptions(spark: SparkSession, name: TableIdentifier): Options = {
    val sync = metastore(spark).map { uri =>
      val catalog = if (uri.endsWith("/")) uri else s"$uri/"
      "parka.catalog.table" -> s"$catalog${name.database.get}/${name.table}"
    }
    Options.ofSession(spark, takesHoodieSettings = true) ++ Options.of(sync.toSeq: _*)
  }

  /** Without the properties that may be secrets. */
  def storable(properties: Map[String, String]): Map[String, String] = {
    val (secrets, rest) = withoutBookkeeping(properties).partition { case (key, value) =>
      Native.library.isSecret(text(key), text(value))
    }
    for (key <- secrets.keys)
      LoggerFactory
        .getLogger("parka")
        .warn(s"the property $key may be a secret, so it isn't stored")
    rest
  }

  /** Deletes a Hudi table and its entry. Returns false if there is none of that name. */
  def purge(spark: SparkSession, name: TableIdentifier): Boolean = {
    val found = find(spark, name)
    for (table <- found) {
      EngineSql.run(spark, s"DROP TABLE ${EngineSql.quoted(table.entry.get.identifier)} PURGE",
        Seq(table))
      spark.sessionState.catalog.dropTable(name, ignoreIfNotExists = true, purge = false)
    }
    found.nonEmpty
  }

  /** The options and other properties that the user gave the table. */
  def declared(entry: CatalogTable): Map[String, String] =
    withoutBookkeeping(entry.storage.properties ++ entry.properties) - ReadOptimized

  def withoutBookkeeping(properties: Map[String, String]): Map[String, String] =
    properties.filterNot { case (key, _) => Bookkeeping.pattern.matcher(key).matches }

  def shownProperties(entry: CatalogTable): Map[String, String] = {
    val external =
      if (entry.tableType == CatalogTableType.EXTERNAL) Some("external" -> "true") else None
    declared(entry) ++ entry.comment.map("comment" -> _) ++ external ++
      Map("provider" -> "hudi", "location" -> new Path(entry.location).toString,
        "owner" -> entry.owner)
  }

  /** For the options that Spark passes on from an entry. */
  def withQueryType(options: Options): Options =
    queryType(options.get(ReadOptimized).exists(_.equalsIgnoreCase("true"))) ++ options.without(
      ReadOptimized, "serialization.format")

  /** The engine's URI for Spark's catalog, if that is a Hive Metastore or Glue. The engine then
    * keeps the entries, in the form that other engines read.
    */
  def metastore(spark: SparkSession): Option[String] = {
    lazy val hadoop = spark.sessionState.newHadoopConf()
    if (spark.conf.get("spark.sql.catalogImplementation") != "hive") None
    else if (hadoop.get("hive.metastore.client.factory.class", "").contains("Glue")) Some("glue://")
    else
      Some("hms://")
        .filter(_ => hadoop.get("hive.metastore.uris", "").nonEmpty)
        .map(_ + hadoop.get("hive.metastore.uris").replace("thrift://", "").replace(" ", ""))
  }
}

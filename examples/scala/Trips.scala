// A job as it is written for Hudi, but for the package of its imports.
//
//   spark-submit --jars parka-spark-3.5_2.12-VERSION.jar --class Trips trips.jar \
//     TABLE KAFKA_SERVERS TOPIC CHECKPOINT METASTORE_URI
import org.apache.spark.sql.{DataFrame, SaveMode, SparkSession}
import org.apache.spark.sql.functions.{col, from_json, max}
import org.apache.spark.sql.streaming.Trigger

import parka.spark.{HoodieWriteConfig, MultiPartKeysValueExtractor, QuickstartUtils}
import parka.spark.DataSourceReadOptions.{
  BEGIN_INSTANTTIME_OPT_KEY,
  QUERY_TYPE,
  QUERY_TYPE_INCREMENTAL_OPT_VAL,
  TIME_TRAVEL_AS_OF_INSTANT
}
import parka.spark.DataSourceWriteOptions._

object Trips {
  def main(arguments: Array[String]): Unit = {
    val Array(table, kafka, topic, checkpoint, metastore) = arguments
    val spark = SparkSession.builder().appName("trips").getOrCreate()
    import spark.implicits._

    val options = tableOptions(metastore)
    def write(operation: String, mode: SaveMode, trips: (Long, Long, Double, String)*): Unit =
      trips
        .toDF("id", "ts", "fare", "city")
        .write
        .format("hudi")
        .options(QuickstartUtils.getQuickstartWriteConfigs)
        .options(options)
        .option(OPERATION.key, operation)
        .mode(mode)
        .save(table)
    def read(settings: (String, String)*): DataFrame =
      spark.read.format("hudi").options(settings.toMap).load(table)
    def report(title: String, trips: DataFrame): Unit =
      Console.out.print(
        trips.select("id", "fare").sort("id").collect().mkString(s"$title: ", " ", "\n"))

    write(BULK_INSERT_OPERATION_OPT_VAL, SaveMode.Overwrite, (1, 1, 10.0, "oslo"),
      (2, 1, 20.0, "oslo"), (3, 1, 30.0, "lima"))
    val loaded = read().select(max("_hoodie_commit_time")).as[String].head()
    write(UPSERT_OPERATION_OPT_VAL, SaveMode.Append, (1, 2, 11.0, "oslo"), (4, 2, 40.0, "rome"))
    write(DELETE_OPERATION_OPT_VAL, SaveMode.Append, (2, 3, 0.0, "oslo"))
    report("now", read())
    report("as loaded", read(TIME_TRAVEL_AS_OF_INSTANT.key -> loaded))
    report("since then",
      read(QUERY_TYPE.key -> QUERY_TYPE_INCREMENTAL_OPT_VAL, BEGIN_INSTANTTIME_OPT_KEY -> loaded))

    tripsFrom(spark, kafka, topic).writeStream
      .format("hudi")
      .options(options)
      .option("checkpointLocation", checkpoint)
      .trigger(Trigger.AvailableNow())
      .start(table)
      .awaitTermination()
    report("after the stream", read())
    spark.stop()
  }

  private def tableOptions(metastore: String): Map[String, String] =
    Map(
      HoodieWriteConfig.TBL_NAME.key -> "trips",
      TABLE_TYPE.key -> MOR_TABLE_TYPE_OPT_VAL,
      RECORDKEY_FIELD_OPT_KEY -> "id",
      PRECOMBINE_FIELD.key -> "ts",
      PARTITIONPATH_FIELD.key -> "city",
      HIVE_SYNC_ENABLED.key -> "true",
      HIVE_SYNC_MODE.key -> "hms",
      METASTORE_URIS.key -> metastore,
      HIVE_PARTITION_EXTRACTOR_CLASS.key -> classOf[MultiPartKeysValueExtractor].getName
    )

  private def tripsFrom(spark: SparkSession, kafka: String, topic: String): DataFrame =
    spark.readStream
      .format("kafka")
      .option("kafka.bootstrap.servers", kafka)
      .option("subscribe", topic)
      .option("startingOffsets", "earliest")
      .load()
      .select(from_json(col("value").cast("string"), "id long, ts long, fare double, city string",
          Map.empty[String, String]).as("trip"))
      .select("trip.*")
}

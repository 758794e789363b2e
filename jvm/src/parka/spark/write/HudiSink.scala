package parka.spark.write

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.{DataFrame, SaveMode, SparkSession}
import org.apache.spark.sql.execution.streaming.Sink

import parka.spark.Options

/** Each micro-batch is a commit that records its number, so one that Spark replays is skipped. */
final class HudiSink(spark: SparkSession, location: String, options: Options, mode: SaveMode)
    extends Sink {
  // The batch that had been planned when this run began. Only that can be a replay of Java Hudi's.
  private val resumedBatch: Option[Long] = options.get("checkpointLocation").flatMap { checkpoint =>
    val offsets = new Path(checkpoint, "offsets")
    val storage = offsets.getFileSystem(spark.sessionState.newHadoopConf())
    val names =
      if (storage.exists(offsets)) storage.listStatus(offsets).map(_.getPath.getName)
      else Array.empty[String]
    names.filter(_.forall(_.isDigit)).map(_.toLong).sorted.lastOption
  }

  override def addBatch(number: Long, rows: DataFrame): Unit = {
    val query = rows.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")
    val javaSink = resumedBatch.filter(_ == number).map { _ =>
      options
        .get("hoodie.datasource.write.streaming.checkpoint.identifier")
        .getOrElse("default_single_writer")
    }
    Write(location, options.without("checkpointLocation", "queryName"), mode,
      batch = Some(MicroBatch(query, number, javaSink))).run(rows)
  }

  override def toString: String = s"Parka[$location]"
}

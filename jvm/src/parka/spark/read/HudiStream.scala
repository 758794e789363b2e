package parka.spark.read

import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReaderFactory}
import org.apache.spark.sql.connector.read.streaming._
import org.apache.spark.sql.execution.streaming.HDFSMetadataLog
import org.apache.spark.sql.types.StructType

import parka.spark.HudiTable
import parka.spark.engine.Operation
import parka.spark.engine.Operation.{text, texts}

/** The commits that a stream has read. One time couldn't say that, as they complete in any order.
  */
final class Position(override val json: String) extends Offset

/** A micro-batch has the rows that its commits wrote, as they stood after the last, or else their
  * changes.
  */
final class HudiStream(table: HudiTable, columns: StructType, checkpoint: String)
    extends MicroBatchStream
    with SupportsTriggerAvailableNow {
  private val StartOffset = "hoodie.datasource.streaming.startOffset"
  private val request = ReadRequest(table.snapshot.path, ReadOptions.withoutRange(table.options),
    ReadOptions.asksForChanges(table.options))
  private var stopsAtFirstEnd = false
  private var end: Option[Offset] = None

  private def offset(since: Option[String], previous: Option[String]): Position =
    Operation.using(request.options) { operation =>
      new Position(operation
          .call(_.streamOffset(_, text(request.path), texts(request.options), text(since),
              text(previous)))
          .text())
    }

  // It is stored, since "latest" would mean something else after a restart.
  override lazy val initialOffset: Offset = {
    val log = new HDFSMetadataLog[String](SparkSession.active, s"$checkpoint/parka")
    val start = Some(table.options.get(StartOffset).getOrElse("earliest")).filterNot(
      _.equalsIgnoreCase("latest"))
    if (log.get(0).isEmpty) log.add(0, offset(start, None).json)
    new Position(log.get(0).get)
  }

  /** A checkpoint of Java Hudi's has the time of the last commit that was read. */
  override def deserializeOffset(json: String): Offset = {
    val fields = new ObjectMapper().readTree(json)
    val javas = Seq("commitTime", "offsetCommitTime").find(fields.has).map(fields.get(_).asText)
    javas.fold(new Position(json))(time => offset(Some(time), None))
  }

  override def prepareForTriggerAvailableNow(): Unit = stopsAtFirstEnd = true

  override def latestOffset(start: Offset, limit: ReadLimit): Offset = {
    if (end.isEmpty || !stopsAtFirstEnd) end = Some(offset(None, Some(start.json)))
    end.get
  }

  override def latestOffset(): Offset =
    throw new UnsupportedOperationException("Parka's offsets follow from earlier ones")

  override def planInputPartitions(from: Offset, to: Offset): Array[InputPartition] =
    ReadPlan.of(request, Nil, None, Some(from.json -> to.json)).tasks

  override def createReaderFactory(): PartitionReaderFactory =
    ReaderFactory(request, columns, Long.MaxValue)
  override def commit(end: Offset): Unit = ()
  override def stop(): Unit = ()
  override def toString: String = s"Parka[${request.path}]"
}

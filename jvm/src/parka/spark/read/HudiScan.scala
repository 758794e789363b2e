package parka.spark.read

import java.util.OptionalLong

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.util.quoteIdentifier
import org.apache.spark.sql.connector.expressions.{Expressions, NamedReference}
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.metric.CustomMetric
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream
import org.apache.spark.sql.types.StructType

import parka.spark.{HudiTable, Options}
import parka.spark.engine.Operation
import parka.spark.engine.Operation.{text, texts}

final class HudiScanBuilder(table: HudiTable)
    extends ScanBuilder
    with SupportsPushDownRequiredColumns
    with SupportsPushDownV2Filters
    with SupportsPushDownLimit {
  private var scan = HudiScan(table, table.schema, Nil, Long.MaxValue)(Nil)

  // The engine reads whole columns, so Spark picks a struct's fields afterwards.
  override def pruneColumns(required: StructType): Unit =
    scan = scan.copy(
      columns = StructType(table.schema.filter(c => required.fieldNames.contains(c.name))))(
      scan.pushed)

  override def pushPredicates(predicates: Array[Predicate]): Array[Predicate] = {
    val found =
      predicates.toSeq.map(p => p -> Condition.of(p, table.snapshot.columns)).filter(_._2.nonEmpty)
    scan = scan.copy(conditions = found.flatMap(_._2))(found.map(_._1))
    predicates
  }

  override def pushedPredicates(): Array[Predicate] = scan.pushed.toArray

  override def pushLimit(limit: Int): Boolean = {
    scan = scan.copy(limit = limit.toLong)(scan.pushed)
    true
  }

  override def build(): Scan = scan
}

/** A `ParkaReadPlan`. */
final case class ReadPlan(tasks: Array[InputPartition], bytes: Long, rows: Long)

object ReadPlan {
  def of(request: ReadRequest, conditions: Seq[Condition], snapshot: Option[String],
      offsets: Option[(String, String)]): ReadPlan =
    Operation.using(request.options) { operation =>
      val minTasks = SparkSession.active.sparkContext.defaultParallelism.toLong
      val reply = operation.call(_.planRead(
          _,
          text(request.path),
          texts(request.options),
          request.changes,
          minTasks,
          text(snapshot),
          text(offsets.map(_._1)),
          text(offsets.map(_._2)),
          texts(conditions.flatMap(_.texts))
        ))
      val plan = reply.text()
      ReadPlan(reply.texts().map(ReadTask(plan, _): InputPartition).toArray, reply.number(),
        reply.number())
    }
}

/** What a read's plan and its tasks have in common. */
final case class ReadRequest(path: String, options: Options, changes: Boolean)

/** Spark reuses the result of an equal scan.
  *
  * @param limit
  *   of each task's rows
  */
final case class HudiScan(table: HudiTable, columns: StructType, conditions: Seq[Condition],
    limit: Long)(val pushed: Seq[Predicate])
    extends Scan
    with Batch
    with SupportsReportStatistics
    with SupportsRuntimeV2Filtering {
  private def request = ReadRequest(table.snapshot.path, table.options, changes = false)
  private def planWith(more: Seq[Condition]) =
    ReadPlan.of(request, conditions ++ more, Some(table.snapshot.name), None)

  private lazy val plan = planWith(Nil)
  private var planAfterJoin: Option[ReadPlan] = None
  private var isStream = false

  override def readSchema(): StructType = columns
  override def toBatch: Batch = this
  override def planInputPartitions(): Array[InputPartition] = planAfterJoin.getOrElse(plan).tasks
  override def createReaderFactory(): PartitionReaderFactory =
    ReaderFactory(request, columns, limit)
  override def columnarSupportMode(): Scan.ColumnarSupportMode = Scan.ColumnarSupportMode.SUPPORTED
  override def supportedCustomMetrics(): Array[CustomMetric] = Array(new BytesRead)

  override def toMicroBatchStream(checkpoint: String): MicroBatchStream = {
    isStream = true
    new HudiStream(table, columns, checkpoint)
  }

  override def description(): String =
    s"Parka, PushedFilters: ${pushed.mkString("[", ", ", "]")}" + (if (limit < Long.MaxValue)
                                                                     s", PushedLimit: $limit"
                                                                   else "")

  override def estimateStatistics(): Statistics = new Statistics {
    // Spark asks about each batch of a stream too, of which the first snapshot says nothing.
    private val (bytes, rows) = if (isStream) (-1L, -1L) else (plan.bytes, plan.rows)

    private def known(number: Long) =
      if (number < 0) OptionalLong.empty else OptionalLong.of(number)

    // As for Spark's own files: the share of their size that the chosen columns are likely to have.
    override def sizeInBytes(): OptionalLong = {
      val factor = SparkSession.active.sessionState.conf.fileCompressionFactor
      val share = (columns.defaultSize + 8.0) / (table.schema.defaultSize + 8)
      known(if (bytes < 0) -1 else (bytes * factor * share).toLong)
    }

    override def numRows(): OptionalLong = known(rows)
  }

  override def filterAttributes(): Array[NamedReference] =
    table.partitionColumns
      .filter(columns.fieldNames.contains)
      .map(name => Expressions.column(quoteIdentifier(name)))
      .toArray

  override def filter(predicates: Array[Predicate]): Unit =
    planAfterJoin =
      Some(planWith(predicates.toSeq.flatMap(Condition.of(_, table.snapshot.columns))))
}

package parka.spark.read

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.metric.{CustomSumMetric, CustomTaskMetric}
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.parkabridge.SparkInternals
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

import parka.spark.ParkaException
import parka.spark.arrow.{ArrowTypes, BatchReader}
import parka.spark.engine.Operation
import parka.spark.engine.Operation.{text, texts}

final case class ReadTask(plan: String, task: String) extends InputPartition

/** Reads on executors, always by columns. */
final case class ReaderFactory(request: ReadRequest, columns: StructType, limit: Long)
    extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    throw new UnsupportedOperationException("Parka reads by columns")

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    new TaskReader(request, columns, limit, partition.asInstanceOf[ReadTask])
}

final class BytesRead extends CustomSumMetric {
  override def name(): String = "bytesRead"
  override def description(): String = "bytes read from storage"
}

private final class TaskReader(request: ReadRequest, columns: StructType, limit: Long,
    share: ReadTask)
    extends PartitionReader[ColumnarBatch] {
  private val task = TaskContext.get()
  private val operation = new Operation(request.options)
  private var batches: Option[BatchReader] = None
  private var batch: Option[ColumnarBatch] = None
  private var rows = 0L
  @volatile private var lastReader = Thread.currentThread

  private def open(): BatchReader = {
    operation.call(_.readTask(_, text(request.path), texts(request.options), request.changes,
        texts(columns.fieldNames.toSeq), text(share.plan), text(share.task)))
    batches = Some(new BatchReader(operation))
    for (
      (found, wanted) <- batches.get.columns.zip(ArrowTypes.plain(columns))
      if found.dataType != wanted.dataType
    )
      throw ParkaException.invalid(
        s"the column ${wanted.name} of ${request.path} is ${found.dataType.sql}, and this " +
          s"DataFrame has it as ${wanted.dataType.sql}. Load the table again, without a schema")
    batches.get
  }

  override def next(): Boolean = {
    lastReader = Thread.currentThread
    batch = if (rows < limit) batches.getOrElse(open()).next() else None
    batch.foreach { taken =>
      taken.setNumRows(taken.numRows.toLong.min(limit - rows).toInt)
      rows += taken.numRows
    }
    batch.nonEmpty
  }

  override def get(): ColumnarBatch = batch.get

  override def currentMetricsValues(): Array[CustomTaskMetric] = Array(new CustomTaskMetric {
    override def name(): String = "bytesRead"
    override val value: Long = operation.bytesRead
  })

  override def close(): Unit = {
    def free(): Unit = {
      batches.foreach(_.close())
      operation.close()
    }
    SparkInternals.addBytesRead(task, operation.bytesRead)
    // The thread that feeds a Python function may still be reading the batch when its task ends.
    if (lastReader eq Thread.currentThread) free()
    else {
      operation.cancel()
      Operation.after(lastReader)(free())
    }
  }
}

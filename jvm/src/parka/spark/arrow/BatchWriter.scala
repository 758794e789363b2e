package parka.spark.arrow

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructType

import parka.spark.engine.Native.library
import parka.spark.engine.RowSource

/** Gives Spark's rows to the engine, in batches of a few megabytes. `columns` are
  * [[ArrowTypes.plain]].
  */
final class BatchWriter(columns: StructType, rows: Iterator[InternalRow]) extends RowSource {
  private val MaxRows = 64 << 10
  private val MaxBytes = 8L << 20
  private val writer = new StructWriter(columns)

  /** Why the rows failed. It can't pass through the engine, so its caller throws it. */
  var failure: Option[Throwable] = None

  override def exportSchema(address: Long): Boolean =
    keepingFailure(ArrowTypes.fill(ArrowSchema(address), "", columns))

  override def exportNext(address: Long): Boolean = keepingFailure {
    // Adding up the bytes takes longer than a row does, so it is done only now and then.
    var nextCount = 1L
    while (nextCount > 0 && rows.hasNext) {
      writer.addFields(rows.next())
      writer.length += 1
      if (writer.length == nextCount) {
        val room = (MaxBytes - writer.bytes) * writer.length / writer.bytes.max(1)
        val isFull = room <= 0 || writer.length >= MaxRows
        nextCount =
          if (isFull) 0 else (nextCount + (room / 2).max(1).min(nextCount).min(1024)).min(MaxRows)
      }
    }
    val isEnd = writer.length == 0
    writer.finish(ArrowArray(address))
    if (isEnd) library.releaseArray(address)
  }

  private def keepingFailure(work: => Unit): Boolean =
    try {
      work
      true
    } catch {
      case thrown: Throwable =>
        failure = Some(thrown)
        val unfinished = writer.finish(ArrowArray.allocate())
        library.releaseArray(unfinished.address)
        library.free(unfinished.address)
        false
    }
}

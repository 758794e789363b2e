package parka.spark.arrow

import scala.collection.JavaConverters._

import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

import parka.spark.ParkaException
import parka.spark.engine.Native.library
import parka.spark.engine.Operation

/** An operation's rows. A batch lasts until the next is asked for, or the reader is closed. */
final class BatchReader(operation: Operation) extends AutoCloseable {
  // An ArrowArray, and after it the ArrowArrayStream that fills it.
  private var memory = Memory.zeros(ArrowArray.Size + 40)
  private def stream = memory + ArrowArray.Size

  val columns: StructType = {
    val schema = ArrowSchema.allocate()
    try {
      operation.call(_.rows(_, stream))
      check(library.streamSchema(stream, schema.address))
      ArrowTypes.columnsOf(schema)
    } catch {
      case failure: ParkaException =>
        close()
        throw failure
    } finally {
      library.releaseSchema(schema.address)
      library.free(schema.address)
    }
  }

  def next(): Option[ColumnarBatch] = synchronized {
    if (memory == 0)
      throw new IllegalStateException("Parka's rows were read after their task had ended")
    library.releaseArray(memory)
    check(library.streamNext(stream, memory))
    Some(ArrowArray(memory)).filter(_.isLive).map { batch =>
      val vectors = Array.tabulate[ColumnVector](columns.size) { i =>
        new ArrowVector(batch.child(i), columns(i).dataType, batch.offset)
      }
      new ColumnarBatch(vectors, batch.length.toInt)
    }
  }

  /** The rest of the rows, each a copy. */
  def rows(): Iterator[UnsafeRow] = {
    val project = UnsafeProjection.create(columns)
    val batches = Iterator.continually(next()).takeWhile(_.nonEmpty).map(_.get)
    batches.flatMap(_.rowIterator.asScala).map(project(_).copy())
  }

  override def close(): Unit = synchronized {
    if (memory != 0) {
      library.releaseArray(memory)
      library.releaseStream(stream)
      library.free(memory)
    }
    memory = 0
  }

  private def check(code: Int): Unit = if (code != 0) {
    operation.call(_.streamStatus(_))
    throw new ParkaException(ParkaException.Io, s"Parka's rows failed with error $code")
  }
}

object BatchReader {
  def using[A](operation: Operation)(work: BatchReader => A): A = {
    val reader = new BatchReader(operation)
    try work(reader)
    finally reader.close()
  }
}

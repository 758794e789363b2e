package parka.spark.write

import org.apache.spark.{HashPartitioner, TaskContext}
import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.UnsafeRowSerializer
import org.apache.spark.sql.parkabridge.SparkInternals
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.hash.Murmur3_x86_32

import parka.spark.{Options, ParkaException}
import parka.spark.arrow.{BatchReader, BatchWriter}
import parka.spark.engine.{Operation, Reply}
import parka.spark.engine.Operation.{text, texts}

/** What executors run for one step. The kinds are those of `ParkaTaskKind`. */
private[write] final case class Tasks(table: String, options: Options, plan: String) {
  import Tasks._

  /** Runs tasks that give shuffle blocks. */
  def blocks(
      kind: Int, rows: RDD[InternalRow], columns: StructType = BlockColumns): RDD[InternalRow] =
    rows.mapPartitions(input =>
      if (input.hasNext) blocksOf(kind, None, Some(new BatchWriter(columns, input)))
      else Iterator.empty
    )

  def blocksFor(kind: Int, tasks: RDD[String]): RDD[InternalRow] =
    tasks.flatMap(task => blocksOf(kind, Some(task), None))

  /** Runs tasks that give a result. */
  def results(kind: Int, rows: RDD[InternalRow], columns: StructType = BlockColumns): Seq[String] =
    rows
      .mapPartitions(input =>
        Iterator(input)
          .filter(_.hasNext)
          .map(some => resultOf(kind, None, Some(new BatchWriter(columns, some))))
      )
      .collect()
      .toSeq

  def resultsFor(kind: Int, tasks: RDD[String]): Seq[String] =
    tasks.map(task => resultOf(kind, Some(task), None)).collect().toSeq

  private def blocksOf(
      kind: Int, task: Option[String], rows: Option[BatchWriter]): Iterator[InternalRow] = {
    val operation = closedWithTask(new Operation(options))
    run(operation, kind, task, rows)
    closedWithTask(new BatchReader(operation)).rows()
  }

  private def resultOf(kind: Int, task: Option[String], rows: Option[BatchWriter]): String =
    Operation.using(options) { operation =>
      val reply = run(operation, kind, task, rows)
      val result = reply.text()
      SparkInternals.setWritten(TaskContext.get(), reply.number(), reply.number())
      result
    }

  private def run(
      operation: Operation, kind: Int, task: Option[String], rows: Option[BatchWriter]): Reply = {
    val context = TaskContext.get()
    try
      operation.call(_.writeTask(_, text(table), texts(options), kind, text(plan),
          context.partitionId().toLong, text(task), rows.orNull))
    catch {
      // Spark must see its own exception, such as that of a lost shuffle file, to act on it.
      case failure: ParkaException => throw rows.flatMap(_.failure).getOrElse(failure)
    } finally SparkInternals.addBytesRead(context, operation.bytesRead)
  }
}

private[write] object Tasks {
  val Stage = 1
  val Shard = 2
  val Route = 3
  val Change = 4
  val Load = 5
  val Rewrite = 6
  val Entry = 7
  val Index = 8

  /** See src/connectors/distributed/shuffle_blocks.h. */
  val BlockColumns: StructType = new StructType()
    .add("target", "string")
    .add("shard", "int")
    .add("piece", "long")
    .add("size", "long")
    .add("offset", "int")
    .add("bytes", "binary")

  def shuffle(blocks: RDD[InternalRow], tasks: Int): RDD[InternalRow] = {
    val keyed = blocks.map(block =>
      Math.floorMod(Murmur3_x86_32.hashInt(block.getInt(1), block.getUTF8String(0).hashCode),
        tasks) -> block
    )
    new ShuffledRDD[Int, InternalRow, InternalRow](keyed, new HashPartitioner(tasks))
      .setSerializer(new UnsafeRowSerializer(BlockColumns.size))
      .values
  }

  /** Each target, followed by the size of its blocks. */
  def sizes(blocks: RDD[InternalRow]): Seq[String] = {
    def add(sizes: Map[String, Long], entry: (String, Long)) =
      sizes.updated(entry._1, sizes.getOrElse(entry._1, 0L) + entry._2)
    val each = blocks.map(block => block.getString(0) -> block.getUTF8String(5).numBytes.toLong)
    each
      .aggregate(Map.empty[String, Long])(add, (some, more) => more.foldLeft(some)(add))
      .toSeq
      .flatMap { case (target, size) => Seq(target, size.toString) }
  }

  private def closedWithTask[A <: AutoCloseable](resource: A): A = {
    TaskContext.get().addTaskCompletionListener[Unit](_ => resource.close())
    resource
  }
}

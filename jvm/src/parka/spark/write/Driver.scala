package parka.spark.write

import java.util.concurrent.{CompletableFuture, ExecutionException, FutureTask, LinkedBlockingQueue}

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.streaming.IncrementalExecution
import org.apache.spark.storage.StorageLevel

import parka.spark.{Options, ParkaException}
import parka.spark.arrow.ArrowTypes
import parka.spark.engine.{Native, Operation, Reply, StepAnswerer}

/** Runs the steps that the engine's driver asks for: see include/parka/distributed.h.
  *
  * The engine works on a thread of its own, whose stack is large enough for its deepest SQL. Steps
  * run on the caller's, which has the job's group and session, and which an interrupt reaches.
  *
  * @param input
  *   gives a write's rows, for the name of the snapshot that they are to be of
  */
final class Driver(spark: SparkSession, options: Options, input: String => DataFrame)
    extends StepAnswerer {
  private val StackBytes = 16L << 20
  private val requests =
    new LinkedBlockingQueue[Option[(Native.Texts, CompletableFuture[Native.Texts])]]
  private var staged: Option[RDD[InternalRow]] = None
  private var failure: Option[Throwable] = None
  private var isInterrupted = false

  override def answer(step: Native.Texts): Native.Texts = {
    val reply = new CompletableFuture[Native.Texts]
    requests.put(Some(step -> reply))
    reply.join()
  }

  /** Call it once. */
  def run[A](work: Operation => A): A = Operation.using(options) { operation =>
    val bytesPerTask =
      JavaUtils.byteStringAsBytes(spark.conf.get("spark.parka.write.bytesPerTask", "0"))
    operation
      .call(_.useCluster(_, this, spark.sparkContext.defaultParallelism.toLong, bytesPerTask))
    val result = new FutureTask[A](() => work(operation)) {
      override def done(): Unit = requests.add(None)
    }
    new Thread(null, result, "parka-driver", StackBytes).start()
    try {
      for (
        (step, reply) <- Iterator
          .continually(nextRequest(operation))
          .takeWhile(_.nonEmpty)
          .map(_.get)
      )
        reply.complete(Operation.texts(runKeepingFailure(new Reply(step))))
      result.get()
    } catch {
      case wrapped: ExecutionException => throw explained(wrapped.getCause)
    } finally {
      staged.foreach(_.unpersist(blocking = false))
      if (isInterrupted) Thread.currentThread.interrupt()
    }
  }

  // Even after an interrupt the engine must be waited for, as it removes what it has written.
  private def nextRequest(
      operation: Operation): Option[(Native.Texts, CompletableFuture[Native.Texts])] = {
    if (isInterrupted) operation.cancel()
    try requests.take()
    catch {
      case _: InterruptedException =>
        isInterrupted = true
        nextRequest(operation)
    }
  }

  private def runKeepingFailure(step: Reply): Seq[String] =
    try "0" +: runStep(step)
    catch {
      case thrown: Throwable =>
        failure = Some(thrown)
        isInterrupted ||= thrown.isInstanceOf[InterruptedException]
        val own = enginesCause(thrown)
        Seq(own.fold(ParkaException.Io)(_.status).toString, own.fold(thrown.toString)(_.getMessage))
    }

  private def enginesCause(thrown: Throwable): Option[ParkaException] =
    Iterator.iterate(thrown)(_.getCause).takeWhile(_ != null).collectFirst {
      case own: ParkaException => own
    }

  // A failure of Spark's own, or of the user's code, is thrown as it was.
  private def explained(thrown: Throwable): Throwable = (thrown, failure) match {
    case (own: ParkaException, Some(cause))
        if own.status == ParkaException.Io && enginesCause(cause).isEmpty =>
      cause
    case (own: ParkaException, cause) =>
      new ParkaException(own.status, own.getMessage, cause.orNull)
    case _ => thrown
  }

  private def runStep(step: Reply): Seq[String] = {
    val kind = step.number()
    val tasks = Tasks(step.text(), options, step.text())
    val (planned, snapshot, divides) = (step.texts(), step.text(), step.flag())
    val (routeTasks, lastTasks) = (step.number().toInt, step.number().toInt)
    def plannedTasks = spark.sparkContext.parallelize(planned, planned.size)
    kind match {
      case Driver.Stage =>
        withRows(input(snapshot)) { (rows, frame) =>
          staged.foreach(_.unpersist(blocking = false))
          val blocks = tasks.blocks(Tasks.Stage, rows, ArrowTypes.plain(frame.schema))
          staged = Some(blocks.persist(StorageLevel.DISK_ONLY))
          Tasks.sizes(blocks)
        }
      case Driver.Write =>
        val blocks = staged.getOrElse(spark.sparkContext.emptyRDD[InternalRow])
        val shards = if (divides) tasks.blocks(Tasks.Shard, blocks) else blocks
        val routed = tasks.blocks(Tasks.Route, Tasks.shuffle(shards, routeTasks))
        tasks.results(Tasks.Change, Tasks.shuffle(routed, lastTasks))
      case Driver.Load =>
        withRows(input(snapshot))((rows, frame) =>
          tasks.results(Tasks.Load, rows, ArrowTypes.plain(frame.schema))
        )
      case Driver.Rewrite => tasks.resultsFor(Tasks.Rewrite, plannedTasks)
      case Driver.Index =>
        tasks.results(Tasks.Index,
          Tasks.shuffle(tasks.blocksFor(Tasks.Entry, plannedTasks), lastTasks))
      case _ => throw ParkaException.unsupported(s"this jar doesn't know the step $kind")
    }
  }

  // As a query of its own, so that Spark's UI shows its plan and its metrics.
  // A micro-batch is one already.
  private def withRows[A](frame: DataFrame)(work: (RDD[InternalRow], DataFrame) => A): A = {
    val isMicroBatch = frame.queryExecution.isInstanceOf[IncrementalExecution]
    if (isMicroBatch) work(frame.queryExecution.toRdd, frame)
    else
      SQLExecution.withNewExecutionId(frame.queryExecution)(work(frame.queryExecution.toRdd, frame))
  }
}

private[write] object Driver {
  // ParkaStepKind.
  val Stage = 1L
  val Write = 2L
  val Load = 3L
  val Rewrite = 4L
  val Index = 5L
}

package parka.spark.engine

import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.TimeUnit

import org.apache.spark.TaskContext
import org.apache.spark.sql.parkabridge.SparkInternals
import org.slf4j.LoggerFactory

import parka.spark.{Options, ParkaException}
import parka.spark.engine.Native.{library, Text, Texts}

/** One run of one of the engine's functions: a `ParkaOperation`. Killing its task cancels it. */
final class Operation(options: Options) extends AutoCloseable {
  private var handle = library.newOperation(SharedRuntime.handleFor(options))
  private val task = Option(TaskContext.get())
  private val watch = task.map { context =>
    val check: Runnable = () => if (context.isInterrupted()) cancel()
    Operation.watcher.scheduleWithFixedDelay(check, 100, 100, TimeUnit.MILLISECONDS)
  }

  /** Throws the call's error, or gives its results. Tasks don't repeat the driver's warnings. */
  def call(function: (Native, Long) => Texts): Reply = {
    val reply = new Reply(function(library, handle))
    val status = reply.number().toInt
    reply.texts().filter(_ => task.isEmpty).foreach(Operation.log.warn)
    if (status != 0) throw new ParkaException(status, reply.text())
    reply
  }

  def bytesRead: Long = synchronized(if (handle == 0) 0 else library.bytesRead(handle))

  def cancel(): Unit = synchronized(if (handle != 0) library.cancel(handle))

  override def close(): Unit = synchronized {
    watch.foreach(_.cancel(false))
    if (handle != 0) library.freeOperation(handle)
    handle = 0
  }
}

object Operation {
  private val log = LoggerFactory.getLogger("parka")
  private lazy val watcher = SparkInternals.daemonScheduler("parka-cancellation")

  /** Runs `work` in the background once the thread has ended. */
  def after(thread: Thread)(work: => Unit): Unit = {
    val check: Runnable = () => if (thread.isAlive) after(thread)(work) else work
    watcher.schedule(check, 100, TimeUnit.MILLISECONDS)
  }

  def using[A](options: Options)(work: Operation => A): A = {
    val operation = new Operation(options)
    try work(operation)
    finally operation.close()
  }

  def text(value: String): Text = value.getBytes(UTF_8)
  def text(value: Option[String]): Text = value.map(text).orNull
  def texts(values: Seq[String]): Texts = values.map(text).toArray
  def texts(options: Options): Texts = texts(options.entries.flatMap { case (k, v) => Seq(k, v) })
}

/** Reads what jvm/native's `Results` has gathered, in order. */
final class Reply(items: Texts) {
  private val rest = items.iterator

  def text(): String = new String(rest.next(), UTF_8)
  def number(): Long = text().toLong
  def flag(): Boolean = number() != 0
  def texts(): Seq[String] = Vector.fill(number().toInt)(text())
}

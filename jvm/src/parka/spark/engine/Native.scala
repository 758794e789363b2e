package parka.spark.engine

import java.io.File
import java.nio.file.Files
import java.util.concurrent.{ExecutionException, FutureTask, Semaphore}

import scala.io.Source

import org.apache.spark.sql.parkabridge.SparkInternals

import parka.spark.ParkaException

/** The functions of jvm/native. Text is UTF-8, and null is "not given". */
final class Native private () {
  import Native.{Text, Texts}

  @native def reallocate(address: Long, size: Long): Long
  @native def free(address: Long): Unit
  @native def arrayReleaser(): Long
  @native def schemaReleaser(): Long
  @native def releaseArray(array: Long): Unit
  @native def releaseSchema(schema: Long): Unit
  @native def releaseStream(stream: Long): Unit
  @native def streamSchema(stream: Long, schema: Long): Int
  @native def streamNext(stream: Long, array: Long): Int

  @native def isSecret(key: Text, value: Text): Boolean
  @native def newRuntime(memoryLimit: Long, threads: Int): Long
  @native def newOperation(runtime: Long): Long
  @native def freeOperation(handle: Long): Unit
  @native def cancel(handle: Long): Unit
  @native def bytesRead(handle: Long): Long
  @native def useCluster(handle: Long, runner: StepAnswerer, cores: Long, bytes: Long): Texts
  @native def rows(handle: Long, stream: Long): Texts
  @native def streamStatus(handle: Long): Texts

  @native def write(handle: Long, table: Text, options: Texts, mode: Int, columns: Long,
      query: Text, batch: Long, javaSink: Text, statement: Int, partition: Texts, assigned: Texts,
      clauses: Texts, isUpsert: Boolean): Texts
  @native def writeTask(handle: Long, table: Text, options: Texts, kind: Int, plan: Text,
      index: Long, task: Text, rows: RowSource): Texts
  @native def openSnapshot(handle: Long, table: Text, options: Texts, changes: Boolean,
      forChanges: Boolean): Texts
  @native def planRead(handle: Long, table: Text, options: Texts, changes: Boolean, minTasks: Long,
      snapshot: Text, fromOffset: Text, toOffset: Text, conditions: Texts): Texts
  @native def readTask(handle: Long, table: Text, options: Texts, changes: Boolean, columns: Texts,
      plan: Text, task: Text): Texts
  @native def streamOffset(
      handle: Long, table: Text, options: Texts, since: Text, previous: Text): Texts
  @native def sql(handle: Long, script: Text, warehouse: Text, catalog: Text, options: Texts): Texts
}

/** Rows that the engine pulls. Each method fills a struct of Arrow's, or returns false. */
trait RowSource {
  def exportSchema(address: Long): Boolean
  def exportNext(address: Long): Boolean
}

/** Takes a `ParkaStep`, and gives a status that is followed by the results or by an error. */
trait StepAnswerer {
  def answer(step: Native.Texts): Native.Texts
}

object Native {
  type Text = Array[Byte]
  type Texts = Array[Array[Byte]]

  private val Folder = "/parka/spark/native/"

  /** The first use unpacks the libraries from the jar, into a folder that goes with the JVM. */
  lazy val library: Native = {
    val system = s"${System.getProperty("os.name")} on ${System.getProperty("os.arch")}"
    if (system != "Linux on amd64")
      throw ParkaException.unsupported(s"Parka's jar is for Linux on amd64, and this is $system")
    val folder = SparkInternals.temporaryFolder()
    val index = Source.fromURL(getClass.getResource(Folder + "index"), "UTF-8")
    try index.getLines().foreach(name => unpack(name, new File(folder, name)))
    finally index.close()
    try
      onLastingThread(Seq("libparka.so", "libparka_jni.so")
          .foreach(n => System.load(s"$folder/$n")))
    catch {
      case failure: UnsatisfiedLinkError =>
        val remedy = "Point java.io.tmpdir at a folder from which programs may run"
        throw new ParkaException(ParkaException.Io,
          s"can't load Parka: ${failure.getMessage}. $remedy")
    }
    new Native
  }

  // Arrow 25.0.0's allocator crashes once the thread that loaded it has ended, as Spark's threads
  // do: see apache/arrow#50471.
  private def onLastingThread(load: => Unit): Unit = {
    val loading = new FutureTask[Unit](() => load)
    val thread = new Thread(() => {
        loading.run()
        new Semaphore(0).acquireUninterruptibly()
      }, "parka-loader")
    thread.setDaemon(true)
    thread.start()
    try loading.get()
    catch { case failure: ExecutionException => throw failure.getCause }
  }

  private def unpack(name: String, file: File): Unit = {
    Files.createDirectories(file.toPath.getParent)
    val bytes = getClass.getResourceAsStream(Folder + name)
    try Files.copy(bytes, file.toPath)
    finally bytes.close()
  }
}

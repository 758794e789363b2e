package parka.spark.engine

import org.apache.spark.{SparkConf, SparkEnv}

import parka.spark.Options

/** The threads and the native memory that all the operations of one JVM share. */
object SharedRuntime {
  private val Mebibyte = 1L << 20

  private lazy val handle: Long = {
    val conf = SparkEnv.get.conf
    val isExecutor = SparkEnv.get.executorId != "driver"
    val cores = Runtime.getRuntime.availableProcessors
    val threads = if (isExecutor) conf.getInt("spark.executor.cores", cores) else cores
    val usual = if (isExecutor) halfOfOverhead(conf) else 1024 * Mebibyte
    val limit = conf.getSizeAsBytes("spark.parka.memory.limit", usual)
    Native.library.newRuntime(limit, threads.toLong.min(limit / (64 * Mebibyte)).max(1).toInt)
  }

  /** An operation whose options set its own limits has a runtime of its own, which 0 stands for. */
  def handleFor(options: Options): Long =
    if (options.has("parka.memory.limit") || options.has("parka.threads")) 0 else handle

  // YARN and Kubernetes kill an executor that outgrows its overhead, which the JVM shares.
  private def halfOfOverhead(conf: SparkConf): Long = {
    val factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)
    val usual = (conf.getSizeAsMb("spark.executor.memory", "1g") * factor).toLong.max(384)
    val overhead = conf.getSizeAsMb("spark.executor.memoryOverhead", s"${usual}m")
    (overhead / 2).max(64) * Mebibyte
  }
}

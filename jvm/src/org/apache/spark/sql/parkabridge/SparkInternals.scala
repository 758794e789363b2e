package org.apache.spark.sql.parkabridge

import java.io.File
import java.util.concurrent.ScheduledExecutorService

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.connector.catalog.V2TableWithV1Fallback
import org.apache.spark.sql.types.{DataType, UserDefinedType}
import org.apache.spark.util.{ThreadUtils, Utils}

/** What Spark keeps to its own packages. */
object SparkInternals {

  /** Spark deletes it when the JVM ends. */
  def temporaryFolder(): File = Utils.createTempDir(namePrefix = "parka")

  def deleteFolder(folder: File): Unit = Utils.deleteRecursively(folder)

  def daemonScheduler(name: String): ScheduledExecutorService =
    ThreadUtils.newDaemonSingleThreadScheduledExecutor(name)

  def storedType(dataType: DataType): DataType = dataType match {
    case own: UserDefinedType[_] => storedType(own.sqlType)
    case _ => dataType
  }

  def addBytesRead(task: TaskContext, bytes: Long): Unit =
    task.taskMetrics().inputMetrics.incBytesRead(bytes)

  def setWritten(task: TaskContext, rows: Long, bytes: Long): Unit = {
    task.taskMetrics().outputMetrics.setRecordsWritten(rows)
    task.taskMetrics().outputMetrics.setBytesWritten(bytes)
  }
}

/** A table that `writeStream.toTable` writes through its provider's sink. */
trait SinksThroughProvider extends V2TableWithV1Fallback {
  protected def sinkEntry: CatalogTable

  override def v1Table: CatalogTable = sinkEntry
}

package parka.spark

import org.apache.spark.SparkException

/** A failure of the engine. Unless its status is [[ParkaException.OutcomeUnknown]], or its message
  * says otherwise, nothing was committed.
  *
  * @param status
  *   a `ParkaStatus` of include/parka/engine.h
  */
final class ParkaException(val status: Int, message: String, cause: Throwable)
    extends SparkException(message, cause) {
  def this(status: Int, message: String) = this(status, message, null)
}

object ParkaException {
  val InvalidInput = 2
  val NotFound = 3
  val Unsupported = 4
  val Io = 7
  val OutcomeUnknown = 9

  private[spark] def invalid(message: String): ParkaException =
    new ParkaException(InvalidInput, message)

  private[spark] def unsupported(message: String): ParkaException =
    new ParkaException(Unsupported, message)
}

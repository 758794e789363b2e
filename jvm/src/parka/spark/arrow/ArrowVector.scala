package parka.spark.arrow

import java.math.{BigDecimal, BigInteger}
import java.nio.ByteBuffer

import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarMap, ColumnVector}
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Spark's view of one of the engine's arrays, which must outlive it. Nothing is copied.
  *
  * @param skipped
  *   the offset of the struct that it is a field of
  */
private[arrow] final class ArrowVector(array: ArrowArray, kind: DataType, skipped: Long)
    extends ColumnVector(kind) {
  private[this] val first = array.offset + skipped
  private[this] val isAllNull = kind == NullType
  private[this] val validity = if (array.nullCount == 0) 0L else array.buffer(0)
  private[this] val values = array.buffer(1)
  private[this] val bytes = array.buffer(2)
  private[this] val children: Array[ColumnVector] = kind match {
    case ArrayType(element, _) => Array(new ArrowVector(array.child(0), element, 0))
    case MapType(key, value, _) =>
      val entries = array.child(0)
      Array(new ArrowVector(entries.child(0), key, entries.offset),
        new ArrowVector(entries.child(1), value, entries.offset))
    case StructType(fields) =>
      Array.tabulate[ColumnVector](fields.length)(i =>
        new ArrowVector(array.child(i), fields(i).dataType, first)
      )
    case _ => Array.empty
  }

  private def bit(bits: Long, row: Int): Boolean =
    (Platform.getByte(null, bits + ((first + row) >> 3)) & (1 << ((first + row) & 7).toInt)) != 0

  private def size(row: Int): Int = getInt(row + 1) - getInt(row)

  override def close(): Unit = ()
  override def hasNull: Boolean = validity != 0 || isAllNull
  override def numNulls: Int = (0 until (array.length - skipped).toInt).count(isNullAt)
  override def isNullAt(row: Int): Boolean = if (validity == 0) isAllNull else !bit(validity, row)
  override def getBoolean(row: Int): Boolean = bit(values, row)
  override def getByte(row: Int): Byte = getInt(row).toByte
  override def getShort(row: Int): Short = getInt(row).toShort
  override def getInt(row: Int): Int = Platform.getInt(null, values + 4 * (first + row))
  override def getLong(row: Int): Long = Platform.getLong(null, values + 8 * (first + row))
  override def getFloat(row: Int): Float = Platform.getFloat(null, values + 4 * (first + row))
  override def getDouble(row: Int): Double = Platform.getDouble(null, values + 8 * (first + row))
  override def getChild(index: Int): ColumnVector = children(index)

  override def getUTF8String(row: Int): UTF8String =
    if (isNullAt(row)) null else UTF8String.fromAddress(null, bytes + getInt(row), size(row))

  override def getBinary(row: Int): Array[Byte] =
    if (isNullAt(row)) null else getUTF8String(row).getBytes

  override def getArray(row: Int): ColumnarArray =
    if (isNullAt(row)) null else new ColumnarArray(children(0), getInt(row), size(row))

  override def getMap(row: Int): ColumnarMap =
    if (isNullAt(row)) null else new ColumnarMap(children(0), children(1), getInt(row), size(row))

  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal = {
    val address = values + 16 * (first + row)
    if (isNullAt(row)) null
    else if (precision <= Decimal.MAX_LONG_DIGITS)
      Decimal.createUnsafe(Memory.long(address), precision, scale)
    else {
      val bigEndian =
        ByteBuffer.allocate(16).putLong(Memory.long(address + 8)).putLong(Memory.long(address))
      Decimal(new BigDecimal(new BigInteger(bigEndian.array), scale), precision, scale)
    }
  }
}

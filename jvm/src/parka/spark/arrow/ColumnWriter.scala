package parka.spark.arrow

import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform

import parka.spark.engine.Native.library

/** Native memory that grows, until a batch takes it over. */
private[arrow] final class Buffer {
  private[this] var address = 0L
  private[this] var capacity = 0L
  private[this] var lastSize = 0L
  var size = 0L

  /** Returns the address of `count` more bytes. */
  def extend(count: Long): Long = {
    if (size + count > capacity) {
      capacity = (2 * capacity).max(size + count).max(lastSize + lastSize / 16 + 64)
      address = library.reallocate(address, capacity)
    }
    size += count
    address + size - count
  }

  /** Makes it hold at least so many bits. New ones are set. */
  def holdBits(count: Long): Unit = {
    val missing = (count + 7) / 8 - size
    if (missing > 0) Platform.setMemory(extend(missing), -1, missing)
  }

  def clearBit(index: Long): Unit = {
    holdBits(index + 1)
    val byte = address + index / 8
    Platform.putByte(null, byte, (Platform.getByte(null, byte) & ~(1 << (index % 8).toInt)).toByte)
  }

  def take(): Long = {
    val taken = library.reallocate(address, size.max(1))
    lastSize = size
    address = 0
    capacity = 0
    size = 0
    taken
  }
}

/** Builds one Arrow array after another from Spark's values of one of [[ArrowTypes.plain]]. */
private[arrow] abstract class ColumnWriter {
  private[this] val validity = new Buffer
  private[this] var nulls = 0L
  protected[this] final val values = new Buffer
  final var length = 0

  protected def addValue(row: SpecializedGetters, index: Int): Unit

  /** Adds whatever takes the place of a null. */
  protected def addGap(): Unit

  protected def takeBuffers(): Seq[Long] = Seq(values.take())
  protected def children: Seq[ColumnWriter] = Nil

  def bytes: Long = values.size + children.map(_.bytes).sum

  final def add(row: SpecializedGetters, index: Int): Unit =
    if (row.isNullAt(index)) addNull()
    else {
      addValue(row, index)
      length += 1
    }

  final def addNull(): Unit = {
    validity.clearBit(length)
    nulls += 1
    addGap()
    length += 1
  }

  /** Hands all that it holds to the array, and starts afresh. */
  def finish(array: ArrowArray): ArrowArray = {
    if (nulls > 0) validity.holdBits(length)
    val buffers = (if (nulls > 0) validity.take() else 0L) +: takeBuffers()
    array.fill(length, nulls, buffers, children.map(_.finish(ArrowArray.allocate())))
    length = 0
    nulls = 0
    array
  }
}

private[arrow] object ColumnWriter {
  def apply(dataType: DataType): ColumnWriter = dataType match {
    case BooleanType => new BooleanWriter
    case ByteType =>
      new FixedWriter(4) {
        def put(r: SpecializedGetters, i: Int, at: Long): Unit =
          Platform.putInt(null, at, r.getByte(i))
      }
    case ShortType =>
      new FixedWriter(4) {
        def put(r: SpecializedGetters, i: Int, at: Long): Unit =
          Platform.putInt(null, at, r.getShort(i))
      }
    case IntegerType | DateType =>
      new FixedWriter(4) {
        def put(r: SpecializedGetters, i: Int, at: Long): Unit =
          Platform.putInt(null, at, r.getInt(i))
      }
    case LongType | TimestampType | TimestampNTZType =>
      new FixedWriter(8) {
        def put(r: SpecializedGetters, i: Int, at: Long): Unit =
          Platform.putLong(null, at, r.getLong(i))
      }
    case FloatType =>
      new FixedWriter(4) {
        def put(r: SpecializedGetters, i: Int, at: Long): Unit =
          Platform.putFloat(null, at, r.getFloat(i))
      }
    case DoubleType =>
      new FixedWriter(8) {
        def put(r: SpecializedGetters, i: Int, at: Long): Unit =
          Platform.putDouble(null, at, r.getDouble(i))
      }
    case decimal: DecimalType => new DecimalWriter(decimal)
    case StringType => new BytesWriter(isText = true)
    case BinaryType => new BytesWriter(isText = false)
    case ArrayType(element, _) => new ListWriter(ColumnWriter(element))
    case MapType(key, value, _) =>
      new MapWriter(new StructWriter(new StructType().add("key", key).add("value", value)))
    case struct: StructType => new StructWriter(struct)
    case _ => new NullWriter
  }
}

private final class NullWriter extends ColumnWriter {
  override protected def addValue(row: SpecializedGetters, index: Int): Unit = ()
  override protected def addGap(): Unit = ()

  override def finish(array: ArrowArray): ArrowArray = {
    val count = length.toLong
    library.releaseArray(super.finish(array).address)
    array.fill(count, count, Nil, Nil)
  }
}

private final class BooleanWriter extends ColumnWriter {
  override protected def addValue(row: SpecializedGetters, index: Int): Unit =
    if (row.getBoolean(index)) values.holdBits(length + 1L) else addGap()

  override protected def addGap(): Unit = values.clearBit(length)
}

private abstract class FixedWriter(width: Int) extends ColumnWriter {
  def put(row: SpecializedGetters, index: Int, address: Long): Unit

  override protected def addValue(row: SpecializedGetters, index: Int): Unit =
    put(row, index, values.extend(width))
  override protected def addGap(): Unit = Platform.setMemory(values.extend(width), 0, width)
}

private final class DecimalWriter(kind: DecimalType) extends FixedWriter(16) {
  override def put(row: SpecializedGetters, index: Int, address: Long): Unit = {
    val decimal = row.getDecimal(index, kind.precision, kind.scale)
    if (kind.precision <= Decimal.MAX_LONG_DIGITS && decimal.scale == kind.scale) {
      Platform.putLong(null, address, decimal.toUnscaledLong)
      Platform.putLong(null, address + 8, decimal.toUnscaledLong >> 63)
    } else {
      val unscaled = decimal.toJavaBigDecimal.setScale(kind.scale).unscaledValue
      Platform.putLong(null, address, unscaled.longValue)
      Platform.putLong(null, address + 8, unscaled.shiftRight(64).longValue)
    }
  }
}

/** Its `values` are where each of its items ends, after a first 0. */
private abstract class OffsetWriter extends ColumnWriter {
  protected def end: Long

  protected final def addEnd(): Unit = {
    if (length == 0) Platform.putInt(null, values.extend(4), 0)
    Platform.putInt(null, values.extend(4), Math.toIntExact(end))
  }

  override protected def addGap(): Unit = addEnd()

  override protected def takeBuffers(): Seq[Long] = {
    if (length == 0) Platform.putInt(null, values.extend(4), 0)
    super.takeBuffers()
  }
}

private final class BytesWriter(isText: Boolean) extends OffsetWriter {
  private[this] val content = new Buffer

  override protected def end: Long = content.size
  override def bytes: Long = values.size + content.size
  override protected def takeBuffers(): Seq[Long] = super.takeBuffers() :+ content.take()

  override protected def addValue(row: SpecializedGetters, index: Int): Unit = {
    if (isText) {
      val text = row.getUTF8String(index)
      text.writeToMemory(null, content.extend(text.numBytes))
    } else {
      val value = row.getBinary(index)
      Platform.copyMemory(value, Platform.BYTE_ARRAY_OFFSET, null, content.extend(value.length),
        value.length)
    }
    addEnd()
  }
}

private final class ListWriter(items: ColumnWriter) extends OffsetWriter {
  override protected def end: Long = items.length
  override protected def children: Seq[ColumnWriter] = Seq(items)

  override protected def addValue(row: SpecializedGetters, index: Int): Unit = {
    val array: ArrayData = row.getArray(index)
    for (i <- 0 until array.numElements()) items.add(array, i)
    addEnd()
  }
}

private final class MapWriter(entries: StructWriter) extends OffsetWriter {
  override protected def end: Long = entries.length
  override protected def children: Seq[ColumnWriter] = Seq(entries)

  override protected def addValue(row: SpecializedGetters, index: Int): Unit = {
    val map = row.getMap(index)
    for (i <- 0 until map.numElements()) {
      entries.fields(0).add(map.keyArray(), i)
      entries.fields(1).add(map.valueArray(), i)
    }
    entries.length += map.numElements()
    addEnd()
  }
}

private[arrow] final class StructWriter(kind: StructType) extends ColumnWriter {
  val fields: Array[ColumnWriter] = kind.fields.map(field => ColumnWriter(field.dataType))

  override protected def children: Seq[ColumnWriter] = fields.toSeq
  override protected def takeBuffers(): Seq[Long] = Nil
  override protected def addGap(): Unit = fields.foreach(_.addNull())

  override protected def addValue(row: SpecializedGetters, index: Int): Unit =
    addFields(row.getStruct(index, fields.length))

  def addFields(struct: SpecializedGetters): Unit = {
    var i = 0
    while (i < fields.length) {
      fields(i).add(struct, i)
      i += 1
    }
  }
}

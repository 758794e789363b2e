package parka.spark.arrow

import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.unsafe.Platform

import parka.spark.engine.Native.library

// Arrow's C data interface, by the addresses of its structs. Spark's copy of Arrow for Java lacks
// that interface, and its version differs between Spark's releases and vendors.

private[arrow] object Memory {
  def long(address: Long): Long = Platform.getLong(null, address)

  def zeros(size: Long): Long = {
    val address = library.reallocate(0, size.max(1))
    Platform.setMemory(address, 0, size)
    address
  }

  def put(address: Long, values: Long*): Unit =
    for ((value, i) <- values.zipWithIndex) Platform.putLong(null, address + 8L * i, value)

  def ofLongs(values: Seq[Long]): Long = {
    val address = zeros(8L * values.size)
    put(address, values: _*)
    address
  }

  def ofText(text: String): Long = {
    val bytes = text.getBytes(UTF_8)
    val address = zeros(bytes.length + 1L)
    Platform.copyMemory(bytes, Platform.BYTE_ARRAY_OFFSET, null, address, bytes.length)
    address
  }

  def text(address: Long): String = {
    val bytes = Iterator.from(0).map(i => Platform.getByte(null, address + i)).takeWhile(_ != 0)
    new String(bytes.toArray, UTF_8)
  }
}

private[arrow] final case class ArrowArray(address: Long) {
  def length: Long = Memory.long(address)
  def nullCount: Long = Memory.long(address + 8)
  def offset: Long = Memory.long(address + 16)
  def isLive: Boolean = Memory.long(address + 64) != 0
  def child(index: Int): ArrowArray =
    ArrowArray(Memory.long(Memory.long(address + 48) + 8L * index))

  /** 0 if it has no such buffer. */
  def buffer(index: Int): Long =
    if (index < Memory.long(address + 24)) Memory.long(Memory.long(address + 40) + 8L * index)
    else 0

  /** It takes over the buffers and the children. */
  def fill(length: Long, nulls: Long, buffers: Seq[Long], children: Seq[ArrowArray]): ArrowArray = {
    val tables = Seq(buffers, children.map(_.address)).map(Memory.ofLongs)
    Memory.put(address, length, nulls, 0, buffers.size, children.size, tables(0), tables(1), 0,
      library.arrayReleaser(), 0)
    this
  }
}

private[arrow] object ArrowArray {
  val Size = 80L

  def allocate(): ArrowArray = ArrowArray(Memory.zeros(Size))
}

private[arrow] final case class ArrowSchema(address: Long) {
  def format: String = Memory.text(Memory.long(address))
  def name: String = Memory.text(Memory.long(address + 8))

  def children: Seq[ArrowSchema] = Seq.tabulate(Memory.long(address + 32).toInt) { index =>
    ArrowSchema(Memory.long(Memory.long(address + 40) + 8L * index))
  }

  /** It takes over the children. */
  def fill(format: String, name: String, isNullable: Boolean, children: Seq[ArrowSchema])
      : ArrowSchema = {
    val flags = if (isNullable) 2L else 0L
    val table = Memory.ofLongs(children.map(_.address))
    Memory.put(address, Memory.ofText(format), Memory.ofText(name), 0, flags, children.size, table,
      0, library.schemaReleaser(), 0)
    this
  }
}

private[arrow] object ArrowSchema {
  def allocate(): ArrowSchema = ArrowSchema(Memory.zeros(72))
}

package parka.spark

import com.esotericsoftware.kryo.Kryo
import org.apache.spark.serializer.KryoRegistrator
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

// Jobs write `classOf[ComplexKeyGenerator].getName` in their options. These types are there only
// to be named in that way: the engine does their work.
sealed trait SimpleKeyGenerator
sealed trait ComplexKeyGenerator
sealed trait NonpartitionedKeyGenerator
sealed trait TimestampBasedKeyGenerator
sealed trait CustomKeyGenerator
sealed trait GlobalDeleteKeyGenerator
sealed trait DefaultHoodieRecordPayload
sealed trait OverwriteWithLatestAvroPayload
sealed trait OverwriteNonDefaultsWithLatestAvroPayload
sealed trait PartialUpdateAvroPayload
sealed trait EmptyHoodieRecordPayload
sealed trait MultiPartKeysValueExtractor
sealed trait NonPartitionedExtractor
sealed trait HiveStylePartitionValueExtractor
sealed trait SlashEncodedDayPartitionValueExtractor

private[spark] object HudiClasses {
  private val Ours = """parka\.spark\.(\w+(KeyGenerator|Payload|Extractor))""".r
  private val Packages =
    Map("KeyGenerator" -> "keygen", "Payload" -> "common.model", "Extractor" -> "hive")

  /** Hudi's name for one of the classes above, or any other value as it is. */
  def original(value: String): String = value match {
    case Ours(name, kind) => s"org.apache.hudi.${Packages(kind)}.$name"
    case _ => value
  }
}

/** For `spark.kryo.registrator`. Parka needs it only with `spark.kryo.registrationRequired`. */
final class HoodieSparkKryoRegistrar extends KryoRegistrator {
  override def registerClasses(kryo: Kryo): Unit =
    Seq(classOf[UnsafeRow], classOf[Array[String]], classOf[Array[Array[String]]]).foreach(
      kryo.register(_))
}

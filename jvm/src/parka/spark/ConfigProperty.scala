package parka.spark

import java.util.{HashMap => JavaHashMap, Map => JavaMap}

/** The type of Hudi's newer option constants, such as `DataSourceWriteOptions.RECORDKEY_FIELD`. */
final class ConfigProperty(name: String, usual: String) extends Serializable {
  def key(): String = name
  def hasDefaultValue(): Boolean = usual != null

  def defaultValue(): String =
    Option(usual).getOrElse(throw ParkaException.invalid(s"the option $name has no default"))

  override def toString: String = name
}

object QuickstartUtils {
  def getQuickstartWriteConfigs(): JavaMap[String, String] = {
    val options = new JavaHashMap[String, String]
    for (operation <- Seq("insert", "upsert", "bulkinsert", "delete"))
      options.put(s"hoodie.$operation.shuffle.parallelism", "2")
    options
  }
}

#include "storage/gssapi/gssapi_module.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include <array>
#include <mutex>

#include <absl/strings/match.h>

#include "common/error.h"
#include "common/process.h"
#include "common/text.h"

namespace parka {
namespace {

// A handle of GSSAPI's, which `kRelease` frees.
template <typename Handle, auto kRelease>
struct GssOwned {
  GssOwned() = default;
  ~GssOwned() {
    OM_uint32 ignored = 0;
    kRelease(&ignored, &handle);
  }
  GssOwned(const GssOwned&) = delete;
  GssOwned& operator=(const GssOwned&) = delete;

  Handle handle{};
};

OM_uint32 ReleaseGssContext(OM_uint32* minor, gss_ctx_id_t* context) {
  return gss_delete_sec_context(minor, context, GSS_C_NO_BUFFER);
}

using GssBuffer = GssOwned<gss_buffer_desc, gss_release_buffer>;
using GssName = GssOwned<gss_name_t, gss_release_name>;

gss_buffer_desc GssViewOf(std::string_view bytes) {
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

std::string BytesIn(const GssBuffer& buffer) {
  return {static_cast<const char*>(buffer.handle.value), buffer.handle.length};
}

class GssContext : public KerberosContext {
 public:
  GssContext(const HadoopSettings& settings, std::string service, Protocol protocol)
      : service_(std::move(service)), protocol_(protocol) {
    Import(
        service_,
        absl::StrContains(service_, '/') ? GSS_KRB5_NT_PRINCIPAL_NAME : GSS_C_NT_HOSTBASED_SERVICE,
        target_);
    LogIn(FirstNotEmpty({settings.Get("spark.kerberos.keytab"),
                         settings.Get("security.kerberos.login.keytab")}),
          FirstNotEmpty({settings.Get("spark.kerberos.principal"),
                         settings.Get("security.kerberos.login.principal")}));
  }

  std::string Step(std::string_view token) override {
    static gss_OID_desc spnego{6, const_cast<char*>("\x2b\x06\x01\x05\x05\x02")};  // RFC 4178.
    const bool is_sasl = protocol_ == Protocol::kSasl;
    const OM_uint32 flags =
        is_sasl ? GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG : 0;
    gss_buffer_desc input = GssViewOf(token);
    GssBuffer output;
    const OM_uint32 major = gss_init_sec_context(&minor_, user_.handle, &context_.handle,
                                                 target_.handle, is_sasl ? gss_mech_krb5 : &spnego,
                                                 flags, /*time_req=*/0, GSS_C_NO_CHANNEL_BINDINGS,
                                                 &input, nullptr, &output.handle, nullptr, nullptr);
    Check(major);
    is_established_ = major == GSS_S_COMPLETE;
    return BytesIn(output);
  }

  bool is_established() const override { return is_established_; }

  std::string UserPrincipal() override {
    GssName name;
    Check(gss_inquire_cred(&minor_, user_.handle, &name.handle, nullptr, nullptr, nullptr));
    GssBuffer text;
    Check(gss_display_name(&minor_, name.handle, &text.handle, nullptr));
    return BytesIn(text);
  }

  std::string Wrap(std::string_view message, bool encrypts) override {
    gss_buffer_desc input = GssViewOf(message);
    GssBuffer output;
    Check(gss_wrap(&minor_, context_.handle, encrypts ? 1 : 0, GSS_C_QOP_DEFAULT, &input, nullptr,
                   &output.handle));
    return BytesIn(output);
  }

  std::string Unwrap(std::string_view wrapped) override {
    gss_buffer_desc input = GssViewOf(wrapped);
    GssBuffer output;
    Check(gss_unwrap(&minor_, context_.handle, &input, &output.handle, nullptr, nullptr));
    return BytesIn(output);
  }

 private:
  void Import(const std::string& text, gss_const_OID type, GssName& name) {
    gss_buffer_desc input = GssViewOf(text);
    Check(gss_import_name(&minor_, &input, const_cast<gss_OID>(type), &name.handle));
  }

  void LogIn(const std::string& keytab, const std::string& principal) {
    GssName user;
    if (!principal.empty()) Import(principal, GSS_KRB5_NT_PRINCIPAL_NAME, user);
    // A keytab's tickets stay in this process, and leave the user's own cache alone.
    const std::string cache = absl::StrCat("MEMORY:parka ", principal, " ", keytab);
    std::array<gss_key_value_element_desc, 2> places = {
        {{"client_keytab", keytab.c_str()}, {"ccache", cache.c_str()}}};
    const gss_key_value_set_desc store{places.size(), places.data()};
    // Two threads that both found the cache empty would each empty it again.
    static PerProcess<std::mutex> mutex;
    const std::scoped_lock lock(mutex.Get());
    gss_OID_set_desc mechanisms{1, gss_mech_krb5};
    Check(gss_acquire_cred_from(&minor_, user.handle, GSS_C_INDEFINITE, &mechanisms, GSS_C_INITIATE,
                                keytab.empty() ? GSS_C_NO_CRED_STORE : &store, &user_.handle,
                                nullptr, nullptr));
    if (protocol_ != Protocol::kSpnego) return;
    // Kerberos alone was asked for first, since SPNEGO hides the reason for a failure.
    gss_release_cred(&minor_, &user_.handle);
    Check(gss_acquire_cred_from(&minor_, user.handle, GSS_C_INDEFINITE, GSS_C_NO_OID_SET,
                                GSS_C_INITIATE, keytab.empty() ? GSS_C_NO_CRED_STORE : &store,
                                &user_.handle, nullptr, nullptr));
  }

  void Check(OM_uint32 major) const {
    if (GSS_ERROR(major) == 0) return;
    OM_uint32 ignored = 0;
    OM_uint32 position = 0;
    GssBuffer reason;
    gss_display_status(&ignored, minor_ != 0 ? minor_ : major,
                       minor_ != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID, &position,
                       &reason.handle);
    Fail(ErrorKind::kIo, "Kerberos failed for ", service_, ": ", BytesIn(reason),
         ". Run kinit, or set spark.kerberos.keytab and spark.kerberos.principal");
  }

  std::string service_;
  Protocol protocol_;
  OM_uint32 minor_ = 0;  // The last call's.
  GssName target_;
  GssOwned<gss_cred_id_t, gss_release_cred> user_;
  GssOwned<gss_ctx_id_t, ReleaseGssContext> context_;
  bool is_established_ = false;
};

std::unique_ptr<KerberosContext> Start(const HadoopSettings& settings, const std::string& service,
                                       KerberosContext::Protocol protocol) {
  return std::make_unique<GssContext>(settings, service, protocol);
}

}  // namespace

decltype(&StartKerberos) const parka_start_kerberos = Start;

}  // namespace parka

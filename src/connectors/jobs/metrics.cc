#include "connectors/jobs/metrics.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <system_error>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "common/error.h"
#include "common/text.h"

namespace parka {
namespace {

constexpr int kMaxPort = 65535;
constexpr int kPollMillis = 100;
// A client that is slower than this, or sends more, would hold up the next.
constexpr timeval kClientTimeout = {.tv_sec = 2};
constexpr size_t kMaxRequestBytes = 8 << 10;

}  // namespace

Metrics::Metrics(std::string table, const std::string& address) : table_(std::move(table)) {
  if (address.empty()) return;
  Listen(address);
  server_ = std::jthread([this](const std::stop_token& stop) { Serve(stop); });
}

Metrics::~Metrics() {
  server_ = {};
  if (listener_ >= 0) close(listener_);
}

void Metrics::Add(const Metric& counter, int64_t amount, const std::string& label) {
  const std::scoped_lock lock(mutex_);
  samples_.try_emplace(counter.name, counter.help).first->second.by_label[label] += amount;
}

void Metrics::Set(const Metric& gauge, int64_t value, const std::string& label) {
  const std::scoped_lock lock(mutex_);
  samples_.try_emplace(gauge.name, gauge.help).first->second.by_label[label] = value;
}

void Metrics::Unset(const Metric& gauge) {
  const std::scoped_lock lock(mutex_);
  samples_.erase(gauge.name);
}

std::string Metrics::ToText() const {
  const std::string table =
      absl::StrReplaceAll(table_, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}});
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const auto& [name, samples] : samples_) {
    absl::StrAppend(&text, "# HELP ", name, " ", samples.help, "\n# TYPE ", name,
                    name.ends_with("_total") ? " counter\n" : " gauge\n");
    for (const auto& [label, value] : samples.by_label) {
      absl::StrAppend(&text, name, "{table=\"", table, "\"", label.empty() ? "" : ",", label, "} ",
                      value, "\n");
    }
  }
  return text;
}

void Metrics::Listen(const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon);
  const std::string port = address.substr(colon + 1);
  if (int number = 0; colon == std::string::npos || host.empty() || !IsDigits(port) ||
                      !absl::SimpleAtoi(port, &number) || number > kMaxPort) {
    Fail(ErrorKind::kUsage, "metrics can't be served at ", Quoted(address),
         ". Give HOST:PORT, such as 127.0.0.1:9464, or 0.0.0.0:9464 for every interface");
  }
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string bare_host = absl::StrReplaceAll(host, {{"[", ""}, {"]", ""}});
  if (const int code = getaddrinfo(bare_host.c_str(), port.c_str(), &wanted, &found); code != 0)
    Fail(ErrorKind::kUsage, "metrics can't be served at ", address, ": ", gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);

  listener_ = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const int on = 1;
  if (listener_ < 0 || setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(listener_, found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener_, SOMAXCONN) != 0) {
    const std::string reason = std::system_category().message(errno);
    if (listener_ >= 0) close(listener_);
    Fail(ErrorKind::kIo, "metrics can't be served at ", address, ": ", reason);
  }
  std::array<char, NI_MAXSERV> chosen{};
  getsockname(listener_, found->ai_addr, &found->ai_addrlen);
  getnameinfo(found->ai_addr, found->ai_addrlen, nullptr, 0, chosen.data(), chosen.size(),
              NI_NUMERICSERV);
  announcement_ = absl::StrCat("Serving metrics at http://", host, ":", chosen.data(), "/metrics");
}

void Metrics::Serve(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    pollfd waiting{.fd = listener_, .events = POLLIN};
    const int connection = poll(&waiting, 1, kPollMillis) > 0
                               ? accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)
                               : -1;
    if (connection < 0) continue;
    for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(connection, SOL_SOCKET, direction, &kClientTimeout, sizeof(kClientTimeout));
    Answer(connection);
    close(connection);
  }
}

void Metrics::Answer(int connection) const {
  std::string request;
  while (request.find("\r\n\r\n") == std::string::npos) {
    std::array<char, 1024> bytes{};
    const ssize_t count = recv(connection, bytes.data(), bytes.size(), 0);
    if (count <= 0 || request.size() > kMaxRequestBytes) return;
    request.append(bytes.data(), count);
  }
  const bool is_found =
      request.starts_with("GET /metrics ") || request.starts_with("GET /metrics?");
  const std::string body = is_found ? ToText() : "The metrics are at /metrics\n";
  const std::string answer = absl::StrCat(
      "HTTP/1.1 ", is_found ? "200 OK" : "404 Not Found",
      "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: ", body.size(),
      "\r\nConnection: close\r\n\r\n", body);
  send(connection, answer.data(), answer.size(), MSG_NOSIGNAL);
}

}  // namespace parka

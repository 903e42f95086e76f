#include "loader/library_cache.h"

#include <atomic>

#include "loader/extension_facts.h"
#include "loader/library.h"
#include "loader/process_image.h"
#include "loader/search.h"
#include "support/memo.h"

namespace kilter {
namespace {

struct Start {
  Start(const Libraries& libraries, const Machine& machine, std::string_view executable)
      : searcher(libraries, machine, executable), image(searcher) {}

  Searcher searcher;
  ProcessImage image;
};

}  // namespace

struct LibraryCache::Shared {
  Shared(const Tree& tree, const Machine& where, Workers& pool)
      : libraries(tree, where), machine(where), workers(pool) {}

  Libraries libraries;
  const Machine& machine;
  Workers& workers;
  Memo<std::unique_ptr<Start>> starts;
  std::atomic<const ProcessImage*> latest_start = nullptr;
  Memo<bool> prepared;
};

LibraryCache::LibraryCache(const Tree& tree, const Machine& machine, Workers& workers)
    : shared_(std::make_unique<Shared>(tree, machine, workers)) {}

LibraryCache::~LibraryCache() = default;

const Libraries& LibraryCache::libraries() const { return shared_->libraries; }

const ProcessImage& LibraryCache::started(std::string_view executable) const {
  const auto& start = shared_->starts.get(
      executable, [&] { return std::make_unique<Start>(shared_->libraries, shared_->machine, executable); });
  shared_->latest_start = &start->image;
  return start->image;
}

void LibraryCache::prepare(std::string path) const {
  bool first = false;
  shared_->prepared.get(path, [&] { return first = true; });
  if (!first) return;
  shared_->workers.soon([this, path = std::move(path)] {
    if (const ProcessImage* start = shared_->latest_start) ProcessImage(*start).rehearse(path);
    extension_facts(*this, path);
  });
}

}  // namespace kilter

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "imports/values/value.h"
#include "syntax/node.h"

namespace kilter::imports {

struct Call;
struct Effects;
struct Failure;
struct Source;

struct Object {
  /// Counts up as objects are made. A write on an uncertain path is uncertain only to objects older than the path.
  uint32_t birth = 0;
  /// What the contents depend on.
  FactId fact = 0;
  /// It may hold more than is recorded, so it cannot prove that something is absent.
  bool open = false;
  /// Some of what is recorded is flagged `maybe`.
  bool has_maybe = false;
  /// It is `sys.path`, which code hands around to read, and changes only by name.
  bool is_search_path = false;
};

struct Sequence : Object {
  uint32_t size = 0;
  uint32_t capacity = 0;
  uint32_t position = 0;  // how far an iterator has been consumed
  Value* data = nullptr;
  /// Generators run at once. This is what one raised, kept until it is consumed that far.
  Instance* pending_exception = nullptr;

  [[nodiscard]] std::span<Value> items() const { return {data + position, size - position}; }
  [[nodiscard]] bool exact() const { return !open && !has_maybe; }
};

/// The extension modules whose names were copied into a namespace, as by `from ._native import *`.
struct Borrowed {
  const Module* from = nullptr;
  const Borrowed* next = nullptr;
};

/// A dict, a set or a namespace, in the order of insertion.
struct Dict : Object {
  struct Entry {
    uint64_t hash = 0;  // 0 once removed
    Value key;
    Value value;
  };
  enum class Role : uint8_t { plain, modules, variables };
  static constexpr uint32_t most_without_index = 8;

  Role role = Role::plain;
  uint32_t used = 0;
  uint32_t live = 0;
  uint32_t capacity = 0;
  uint32_t mask = 0;  // one less than the number of slots in `index`
  Entry* data = nullptr;
  uint32_t* index = nullptr;  // each slot is an entry's number plus one
  Module* owner = nullptr;    // the module whose namespace this is
  const Borrowed* borrowed = nullptr;

  [[nodiscard]] Entry* find(uint64_t hash) const {
    if (index == nullptr) {
      for (Entry& entry : entries()) {
        if (entry.hash == hash) return &entry;
      }
      return nullptr;
    }
    for (uint32_t slot = static_cast<uint32_t>(hash) & mask; index[slot] != 0; slot = (slot + 1) & mask) {
      if (Entry& entry = data[index[slot] - 1]; entry.hash == hash) return &entry;
    }
    return nullptr;
  }
  [[nodiscard]] Value get(uint64_t hash) const {
    const Entry* entry = find(hash);
    return entry != nullptr ? entry->value : absent();
  }
  [[nodiscard]] Value get(const Name* name) const { return get(name->hash); }
  /// Removed entries are among them, with an absent value.
  [[nodiscard]] std::span<Entry> entries() const { return {data, used}; }
  /// Whether a key that is not recorded is certainly absent.
  [[nodiscard]] bool complete() const { return !open && borrowed == nullptr; }
  [[nodiscard]] bool exact() const { return complete() && !has_maybe; }
};

/// The variables of a function, and of the functions around it.
struct Scope {
  Dict variables;
  Scope* parent = nullptr;
  bool captured = false;
};

/// What a process has learnt about one `def` or `lambda`, shared by every function made from it.
struct Profile {
  uint32_t calls = 0;
  uint32_t fruitless_steps = 0;  // spent in the calls that made no progress
  /// How many calls are in progress, and `uncertain_since` as the innermost began.
  uint32_t running = 0;
  uint32_t running_since = 0;
  uint8_t abandoned = 0;
  bool fruitful = false;  // a call has imported, loaded or read something of the environment
  uint32_t effects_applied = 0;
  const Effects* effects = nullptr;
};

struct Function : Object {
  const syntax::Node* node = nullptr;
  const Source* source = nullptr;
  Dict* globals = nullptr;
  Scope* closure = nullptr;
  Value* defaults = nullptr;  // one for each parameter, absent for a constant; null if all would be
  Class* owner = nullptr;     // the class in whose body it was defined, for `super()`
  Dict* attributes = nullptr;
  Profile* profile = nullptr;

  [[nodiscard]] bool is_lambda() const { return node->is(syntax::NodeKind::lambda); }
  [[nodiscard]] const Name* name() const { return is_lambda() ? "<lambda>"_name : (*node)[0].text; }
  [[nodiscard]] std::span<const syntax::Node> parameters() const { return (*node)[is_lambda() ? 0 : 2].children(); }
};

/// A function that is modelled in C++.
struct Native {
  Name name;
  Value (*run)(Call&) = nullptr;

  constexpr Native(std::string_view text, Value (*model)(Call&)) : name(text), run(model) {}
};

/// `open` means that the class may have more attributes than are recorded.
struct Class : Object {
  const Name* name = nullptr;
  Dict attributes;
  /// The order of lookup, starting with the class itself. A null entry is a base that is not known.
  std::span<Class*> order;
  Value metaclass = absent();
  Module* module = nullptr;
  /// The kind of value that it or a built-in base stands for, such as `string` for a subclass of `str`.
  Kind builtin_kind = Kind::instance;
  bool is_builtin = false;
  /// It is of the standard library: its body is never run, and its attributes are unknown.
  bool is_standard = false;
  bool has_unknown_base = false;
  bool is_exception = false;
  bool is_module = false;
  bool is_enum = false;
};

struct Instance : Object {
  bool is_module = false;
  Class* type = nullptr;
  Dict* attributes = nullptr;
  /// The string, tuple, list or dict inside an instance of a subclass of one.
  Value payload = absent();
  /// Of an exception: the proof that it is really raised, if there is one.
  const Failure* failure = nullptr;
};

/// One thing that running a module did to its process. Replaying these stands in for running it again.
struct Event {
  enum class Kind : uint8_t {
    import,
    load,
    set_variable,
    bind,  // a name in another package's module, or in `sys.modules`
    open,  // another package's module
    add_path,
    add_finder,
    // What it relied on some other module to have done:
    expect_variable,
    expect_path,
  };

  Kind kind = Kind::import;
  bool certain = true;
  bool succeeded = true;       // of an import or load
  bool global = false;         // of a load
  bool lazy = false;           // of a load
  bool in_front = false;       // of an addition
  Module* module = nullptr;    // what is imported, or bound in; null for a binding in `sys.modules`
  const Name* name = nullptr;  // the library, variable or attribute
  Value value;
};

struct Module : Instance {
  enum class Origin : uint8_t { source, extension, builtin, namespace_, made_by_code };
  enum class Status : uint8_t { ready, running, failed };

  const Name* name = nullptr;
  std::string file;
  const Source* source = nullptr;
  /// The model whose definitions replace the module's own.
  const Dict* model = nullptr;
  Origin origin = Origin::made_by_code;
  Status status = Status::ready;
  bool is_standard = false;
  /// It is the user's own code rather than an installed package's.
  bool is_users = false;
  /// Its name says that it holds version numbers.
  bool holds_versions = false;
  /// Its stub or its imports under `TYPE_CHECKING` list every name that its `__getattr__` can give.
  bool trusts_lazy_index = false;
  /// The last question in which it was imported, and the last in which that was certain.
  uint32_t imported_in = 0;
  uint32_t certain_in = 0;
  /// Why it failed, and how much the process had loaded by then.
  Instance* exception = nullptr;
  uint32_t failed_at_revision = 0;
  uint8_t attempts = 0;
  std::vector<Event> events;

  [[nodiscard]] std::string_view top_package() const { return name->text.substr(0, name->text.find('.')); }
};

struct Pair : Object {
  Value first;
  Value second;
};

inline Module* Value::module() const {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): `is_module` is the tag
  return kind == Kind::instance && instance->is_module ? static_cast<Module*>(instance) : nullptr;
}

/// The built-in value inside an instance of a subclass of a built-in type, or else the value itself.
inline Value unwrapped(Value value) {
  if (!value.is(Kind::instance) || value.instance->payload.is_absent()) return value;
  Value inner = value.instance->payload;
  if (inner.fact == 0) inner.fact = value.fact;
  return inner;
}

/// Whether `base` is among the known bases of `type`, or is `type`.
bool inherits(const Class* type, const Class* base);

}  // namespace kilter::imports

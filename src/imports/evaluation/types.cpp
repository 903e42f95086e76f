#include "imports/evaluation/types.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace kilter::imports {
namespace {

/// Each base, and the exceptions that derive from it directly.
constexpr std::array<std::pair<std::string_view, std::string_view>, 14> exception_families{{
    {"BaseException", "Exception GeneratorExit KeyboardInterrupt SystemExit"},
    {"Exception",
     "ArithmeticError AssertionError AttributeError BufferError EOFError ImportError LookupError MemoryError NameError "
     "OSError ReferenceError RuntimeError StopAsyncIteration StopIteration SyntaxError SystemError TypeError "
     "ValueError Warning"},
    {"ArithmeticError", "FloatingPointError OverflowError ZeroDivisionError"},
    {"ImportError", "ModuleNotFoundError"},
    {"LookupError", "IndexError KeyError"},
    {"NameError", "UnboundLocalError"},
    {"OSError",
     "BlockingIOError ChildProcessError ConnectionError FileExistsError FileNotFoundError InterruptedError "
     "IsADirectoryError NotADirectoryError PermissionError ProcessLookupError TimeoutError"},
    {"ConnectionError", "BrokenPipeError ConnectionAbortedError ConnectionRefusedError ConnectionResetError"},
    {"RuntimeError", "NotImplementedError RecursionError"},
    {"SyntaxError", "IndentationError"},
    {"IndentationError", "TabError"},
    {"ValueError", "UnicodeError"},
    {"UnicodeError", "UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError"},
    {"Warning",
     "BytesWarning DeprecationWarning FutureWarning ImportWarning PendingDeprecationWarning ResourceWarning "
     "RuntimeWarning SyntaxWarning UnicodeWarning UserWarning"},
}};

Class* make_class(Heap& heap, std::string_view name, const Class* base, Kind kind = Kind::instance) {
  auto* type = heap.make<Class>();
  type->name = heap.name(name);
  type->is_builtin = true;
  type->builtin_kind = kind;
  const size_t size = base != nullptr ? base->order.size() + 1 : 1;
  type->order = {heap.arena().allocate_array<Class*>(size), size};
  type->order[0] = type;
  if (base != nullptr) {
    std::ranges::copy(base->order, type->order.begin() + 1);
    type->is_exception = base->is_exception;
  }
  return type;
}

}  // namespace

Class* Types::of(Value value) const {
  switch (value.kind) {
    case Kind::none: return none;
    case Kind::boolean: return bool_;
    case Kind::integer: return int_;
    case Kind::real: return float_;
    case Kind::string: return str;
    case Kind::bytes: return bytes;
    case Kind::tuple: return tuple;
    case Kind::list: return list;
    case Kind::dict: return dict;
    case Kind::function: return function;
    case Kind::property: return property;
    case Kind::instance: return value.instance->type;
    case Kind::class_:
      if (value.class_->metaclass.is(Kind::class_)) return value.class_->metaclass.class_;
      return value.class_->metaclass.is_absent() && !value.class_->has_unknown_base ? type : nullptr;
    default: return nullptr;
  }
}

Types make_types(Heap& heap, Dict& builtins) {
  const auto define = [&](std::string_view name, const Class* base, Kind kind = Kind::instance) {
    Class* type = make_class(heap, name, base, kind);
    heap.put(builtins, type->name, value_of(type));
    return type;
  };
  const auto named = [&](std::string_view name) { return builtins.get(hash_text(name)).class_; };

  Types types;
  types.object = define("object", nullptr);
  types.type = define("type", types.object, Kind::class_);
  types.int_ = define("int", types.object, Kind::integer);
  types.bool_ = define("bool", types.int_, Kind::boolean);
  types.float_ = define("float", types.object, Kind::real);
  types.str = define("str", types.object, Kind::string);
  types.bytes = define("bytes", types.object, Kind::bytes);
  types.tuple = define("tuple", types.object, Kind::tuple);
  types.list = define("list", types.object, Kind::list);
  types.dict = define("dict", types.object, Kind::dict);
  types.set = define("set", types.object, Kind::set);
  define("frozenset", types.object, Kind::set);
  types.property = define("property", types.object, Kind::property);
  define("classmethod", types.object, Kind::class_method);
  define("staticmethod", types.object, Kind::static_method);
  types.none = make_class(heap, "NoneType", types.object, Kind::none);
  types.function = make_class(heap, "function", types.object, Kind::function);
  types.module = make_class(heap, "module", types.object);
  types.module->is_module = true;
  types.crash = make_class(heap, "Crash", nullptr);

  types.base_exception = define("BaseException", types.object);
  types.base_exception->is_exception = true;
  for (const auto& [base, derived] : exception_families) {
    for (const std::string_view name : split(derived, ' ')) define(name, named(base));
  }
  types.exception = named("Exception");
  types.assertion_error = named("AssertionError");
  types.attribute_error = named("AttributeError");
  types.file_not_found_error = named("FileNotFoundError");
  types.import_error = named("ImportError");
  types.index_error = named("IndexError");
  types.key_error = named("KeyError");
  types.lookup_error = named("LookupError");
  types.module_not_found_error = named("ModuleNotFoundError");
  types.name_error = named("NameError");
  types.not_implemented_error = named("NotImplementedError");
  types.os_error = named("OSError");
  types.stop_iteration = named("StopIteration");
  types.syntax_error = named("SyntaxError");
  types.system_exit = named("SystemExit");
  types.type_error = named("TypeError");
  types.value_error = named("ValueError");
  heap.put(builtins, "IOError"_name, value_of(types.os_error));
  heap.put(builtins, "EnvironmentError"_name, value_of(types.os_error));
  return types;
}

}  // namespace kilter::imports

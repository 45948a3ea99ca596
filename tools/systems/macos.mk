# How to compile, link and install for macOS. linux.mk explains the names.
# Apple's compiler does not look in Homebrew's folders.
HOMEBREW := $(if $(filter Darwin,$(shell uname -s)),$(shell brew --prefix 2>/dev/null))
override CPPFLAGS += $(HOMEBREW:%=-isystem %/include)
override LDFLAGS += $(HOMEBREW:%=-L%/lib)
# Installing takes options that only GNU's programs have.
INSTALL ?= $(if $(HOMEBREW),g)install
REALPATH ?= $(if $(HOMEBREW),g)realpath

SYSTEM_CFLAGS = -fvisibility=hidden
CXX_LIBRARY = -lc++
SONAME = libmillrace.$(MAJOR).dylib
LINKED_LIBRARY = $(BUILD)/libmillrace.dylib
LIBRARIES = $(LINKED_LIBRARY)

SYSTEM_LIBS = $(SYSTEM_SHADERC) -luv -lmd -liconv
dependencies = $(SYSTEM_LIBS)
LIBRARY_LIBS = $(SYSTEM_LIBS)

LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-dead_strip
link_cli = $(LINK) $(CLI_OBJECTS) -L$(BUILD) -lmillrace -Wl,-rpath,'@loader_path$(1)' $(CLI_LIBS) -liconv

$(BUILD)/exports.txt: tools/exports.map
	$(QUIET)$(call exported_names,_\1) > $@

# dyld never unloads a library that has thread-local variables, as this one does.
$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/exports.txt
	$(call show,LINK,$@) $(LINK) -dynamiclib -Wl,-install_name,@rpath/$(SONAME) \
		-Wl,-compatibility_version,$(MAJOR) -Wl,-current_version,$(VERSION) \
		-Wl,-exported_symbols_list,$(BUILD)/exports.txt $(LIBRARY_OBJECTS) $(LIBRARY_LIBS) -o $@

$(LINKED_LIBRARY): $(BUILD)/$(SONAME)
	$(QUIET)ln -sf $(SONAME) $@

define install_libraries
$(call copy,$(BUILD)/$(SONAME),$(LIBDIR)/$(SONAME))
$(QUIET)ln -sf $(SONAME) $(call staged,$(LIBDIR)/libmillrace.dylib)
endef
STAGED_LIBRARIES = $(call staged,$(LIBDIR)/$(SONAME)) $(call staged,$(LIBDIR)/libmillrace.dylib)
SHARED_FROM_LIBDIR = $(SONAME)
# The library's name begins with @rpath, so a program must say where that is.
PKG_CONFIG_RPATH = -Wl,-rpath,$${libdir}

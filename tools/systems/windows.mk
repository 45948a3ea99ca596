# How to compile, link and install for Windows with mingw-w64. linux.mk explains the names.
EXE = .exe
# mingw-w64's own printf has the formats of C99. The other macros keep most of windows.h, which
# libuv's header includes, out of our name space.
SYSTEM_CFLAGS = -D_WIN32_WINNT=0x0A00 -D__USE_MINGW_ANSI_STDIO=1 -DWIN32_LEAN_AND_MEAN -DNOMINMAX -DNOGDI \
	-include runtime/base/system/libc_windows.h
CXX_LIBRARY = -lstdc++
SONAME = millrace.dll
LINKED_LIBRARY = $(BUILD)/libmillrace.dll.a
LIBRARIES = $(LINKED_LIBRARY) $(BUILD)/millrace.def

# These are what libuv needs, with those of runtime/base/system.
WINDOWS_LIBS = -lws2_32 -liphlpapi -luserenv -lpsapi -ldbghelp -lole32 -luuid -lshell32 -lntdll
SYSTEM_LIBS = $(SYSTEM_SHADERC) -luv -lmd -liconv $(WINDOWS_LIBS)
dependencies = $(SYSTEM_LIBS)
LIBRARY_LIBS = $(SYSTEM_LIBS)

# MSYS2 has the dependencies as DLLs. What a cross build makes will be copied elsewhere, so it holds
# them all. The stack is as large as Linux's.
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(if $(filter Windows_NT,$(OS)),,-static) -Wl,--gc-sections,--stack,8388608
link_cli = $(LINK) $(CLI_OBJECTS) $(LINKED_LIBRARY) $(CLI_LIBS) -lz -liconv $(WINDOWS_LIBS)

# MSVC's `lib /def:millrace.def` makes its own kind of import library from this.
$(BUILD)/millrace.def: tools/exports.map
	$(QUIET){ printf 'LIBRARY $(SONAME)\nEXPORTS\n'; $(call exported_names,\1); } > $@

$(BUILD)/$(SONAME) $(LINKED_LIBRARY) &: $(LIBRARY_OBJECTS) $(BUILD)/millrace.def
	$(call show,LINK,$(BUILD)/$(SONAME)) $(LINK) -shared $^ $(LIBRARY_LIBS) \
		-Wl,--out-implib,$(LINKED_LIBRARY) -o $(BUILD)/$(SONAME)

# Windows looks for a DLL beside the program and on the PATH.
define install_libraries
$(call show_install,$(BINDIR)/$(SONAME)) $(INSTALL) -D $(BUILD)/$(SONAME) $(call staged,$(BINDIR)/$(SONAME))
$(call copy,$(LINKED_LIBRARY),$(LIBDIR)/libmillrace.dll.a)
$(call copy,$(BUILD)/millrace.def,$(LIBDIR)/millrace.def)
endef
STAGED_LIBRARIES = $(call staged,$(BINDIR)/$(SONAME)) $(call staged,$(LIBDIR)/libmillrace.dll.a) \
	$(call staged,$(LIBDIR)/millrace.def)
SHARED_FROM_LIBDIR = $(call relative,$(LIBDIR),$(BINDIR))/$(SONAME)

# How to compile, link and install for Linux. The files beside this one define the same names.
SYSTEM_CFLAGS = -pthread -fPIC -fvisibility=hidden
CXX_LIBRARY = -lstdc++
SONAME = libmillrace.so.$(MAJOR)
# What programs link to, and all that `make` builds of the library.
LINKED_LIBRARY = $(BUILD)/libmillrace.so
LIBRARIES = $(LINKED_LIBRARY) $(BUILD)/libmillrace.a

# A shaderc that exists only as shared libraries travels with the library, in the folder BUNDLE.
# $(1) is the place of that folder when linking, and $(2) when running. It is named by
# DT_RPATH, because DT_RUNPATH would let LD_LIBRARY_PATH put another shaderc in its place.
bundle_flags = $(1)/$(BUNDLE)/$(BUNDLED_SHADERC) -Wl,--disable-new-dtags,-rpath,$(2)/$(BUNDLE)
bundled_shaderc = $(if $(BUNDLE),$(bundle_flags))
SYSTEM_LIBS = $(SYSTEM_SHADERC) -luv -lmd -ldl -lm -pthread
dependencies = $(call bundled_shaderc,$(1),$(2)) $(SYSTEM_LIBS)
LIBRARY_LIBS = $(call dependencies,$(BUILD),'$$ORIGIN')

# Symbols of static dependencies stay hidden, or they would replace those of another version of the
# same dependency in the process.
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--exclude-libs,ALL,--gc-sections
# $(1) is the path from the program's folder to the library's.
link_cli = $(LINK) $(CLI_OBJECTS) -L$(BUILD) -lmillrace -Wl,-rpath,'$$ORIGIN$(1)' $(CLI_LIBS) -ldl -pthread

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) tools/exports.map
	$(call show,LINK,$@) $(LINK) -shared \
		-Wl,-soname,$(SONAME),-z,nodelete,-z,defs,--version-script=tools/exports.map \
		$(LIBRARY_OBJECTS) $(LIBRARY_LIBS) -o $@

$(LINKED_LIBRARY): $(BUILD)/$(SONAME)
	$(QUIET)ln -sf $(SONAME) $@

# One object, so that every symbol but the public ones can be made local to it.
$(BUILD)/libmillrace.a: $(LIBRARY_OBJECTS)
	$(call show,AR,$@) $(LD) -r $^ -o $(BUILD)/objects/millrace.o
	$(QUIET)$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='millrace_*' $(BUILD)/objects/millrace.o
	$(QUIET)$(AR) rcs $@ $(BUILD)/objects/millrace.o

define install_libraries
$(call copy,$(BUILD)/libmillrace.a,$(LIBDIR)/libmillrace.a)
$(call copy,$(BUILD)/$(SONAME),$(LIBDIR)/libmillrace.so.$(VERSION))
$(QUIET)ln -sf libmillrace.so.$(VERSION) $(call staged,$(LIBDIR)/$(SONAME))
$(QUIET)ln -sf $(SONAME) $(call staged,$(LIBDIR)/libmillrace.so)
$(if $(BUNDLE),$(call show_install,$(LIBDIR)/$(BUNDLE)) \
	$(INSTALL) -D -m 644 -t $(call staged,$(LIBDIR)/$(BUNDLE)) $(BUILD)/$(BUNDLE)/*)
endef
STAGED_LIBRARIES = $(foreach name,libmillrace.a libmillrace.so $(SONAME) libmillrace.so.$(VERSION), \
	$(call staged,$(LIBDIR)/$(name)))
SHARED_FROM_LIBDIR = $(SONAME)
refresh_loader = $(if $(DESTDIR),,if [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi)

# The goals that install and package. The Makefile includes this, and specs/reference/building.md describes them.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# None by default: pip knows better where a Python's packages go.
PYTHONDIR ?=

INSTALL ?= install
REALPATH ?= realpath

.PHONY: install uninstall dist deb wheel

PUBLIC_HEADERS = $(wildcard $(addsuffix /millrace*.h,runtime streams kernels))

# Quoted, so that a folder's name may hold spaces.
staged = '$(DESTDIR)$(1)'
relative = $(shell $(REALPATH) -ms --relative-to='$(1)' '$(2)')
under_prefix = $(shell printf %s '$(1)' | sed 's|^$(PREFIX)/|$${prefix}/|')

show_install = $(call show,INSTALL,$(DESTDIR)$(1))

copy = $(call show_install,$(2)) $(INSTALL) -D -m 644 $(1) $(call staged,$(2))

# Installs the template $(1) as $(2), with the sed expressions $(3).
fill = $(call show_install,$(2)) sed -e 's|@VERSION@|$(VERSION)|g' $(3) tools/package/$(1) | \
	$(INSTALL) -D -m 644 /dev/stdin $(call staged,$(2))

PKG_CONFIG_VALUES = -e 's|@PREFIX@|$(PREFIX)|' -e 's|@RPATH@|$(PKG_CONFIG_RPATH:%= %)|' \
	-e 's|@INCLUDEDIR@|$(call under_prefix,$(INCLUDEDIR))|' \
	-e 's|@LIBDIR@|$(call under_prefix,$(LIBDIR))|' \
	-e 's|@DEPENDENCIES@|$(strip $(call dependencies,$${libdir},$${libdir}))|'
CMAKE_VALUES = -e 's|@SONAME@|$(SONAME)|' -e 's|@SHARED_FROM_LIBDIR@|$(SHARED_FROM_LIBDIR)|' \
	-e 's|@LIBDIR_TO_INCLUDEDIR@|$(call relative,$(LIBDIR),$(INCLUDEDIR))|' \
	-e 's|@BUNDLED_SHADERC@|$(if $(BUNDLE),$(BUNDLE)/$(BUNDLED_SHADERC))|' \
	-e 's|@DEPENDENCIES@|$(SYSTEM_LIBS)|'
CMAKE_FOLDER = $(LIBDIR)/cmake/Millrace

# The empty line makes each use a command of its own.
define install_header
$(call copy,$(1),$(INCLUDEDIR)/$(notdir $(1)))

endef

define install_glsl
$(call copy,$(1),$(INCLUDEDIR)/$(1:runtime/shader/%=%))

endef

define install_python
$(call show_install,$(PYTHONDIR)/millrace) for file in $(PYTHON_SOURCES:tools/python/%=%); do \
	$(INSTALL) -D -m 644 tools/python/$$file $(call staged,$(PYTHONDIR))/$$file || exit; done
$(QUIET)$(INSTALL) -m 644 $(BUILD)/_native.abi3.so $(call staged,$(PYTHONDIR)/millrace)
$(QUIET)ln -sf '$(call relative,$(PYTHONDIR)/millrace,$(LIBDIR))/$(SONAME)' $(call staged,$(PYTHONDIR)/millrace/$(SONAME))
endef

# The CLI is linked again, to look for the library by the path from BINDIR to LIBDIR.
install: all $(if $(PYTHONDIR),$(BUILD)/_native.abi3.so)
	$(foreach header,$(PUBLIC_HEADERS),$(call install_header,$(header)))
	$(foreach glsl,$(BUILT_IN_GLSL),$(call install_glsl,$(glsl)))
	$(install_libraries)
	$(QUIET)$(INSTALL) -d $(call staged,$(BINDIR))
	$(call show_install,$(BINDIR)/millrace$(EXE)) \
		$(call link_cli,/$(call relative,$(BINDIR),$(LIBDIR))) -o $(call staged,$(BINDIR)/millrace$(EXE))
	$(QUIET)chmod 755 $(call staged,$(BINDIR)/millrace$(EXE))
	$(call fill,millrace.pc.in,$(LIBDIR)/pkgconfig/millrace.pc,$(PKG_CONFIG_VALUES))
	$(call fill,MillraceConfig.cmake.in,$(CMAKE_FOLDER)/MillraceConfig.cmake,$(CMAKE_VALUES))
	$(call fill,MillraceConfigVersion.cmake.in,$(CMAKE_FOLDER)/MillraceConfigVersion.cmake)
	$(call fill,millrace.1.in,$(MANDIR)/man1/millrace.1)
	$(call copy,specs/batch.schema.json,$(DATADIR)/millrace/batch.schema.json)
	$(call copy,tools/package/completion.bash,$(DATADIR)/bash-completion/completions/millrace)
	$(call copy,tools/package/completion.zsh,$(ZSHDIR)/_millrace)
	$(if $(PYTHONDIR),$(install_python))
	$(QUIET)$(refresh_loader)

uninstall:
	rm -f $(call staged,$(BINDIR)/millrace$(EXE)) $(call staged,$(MANDIR)/man1/millrace.1)
	rm -f $(foreach name,$(notdir $(PUBLIC_HEADERS)),$(call staged,$(INCLUDEDIR)/$(name)))
	rm -rf $(call staged,$(INCLUDEDIR)/millrace)
	rm -f $(STAGED_LIBRARIES) $(call staged,$(LIBDIR)/pkgconfig/millrace.pc)
	rm -f $(call staged,$(DATADIR)/bash-completion/completions/millrace) $(call staged,$(ZSHDIR)/_millrace)
	rm -rf $(call staged,$(CMAKE_FOLDER)) $(call staged,$(LIBDIR)/millrace-shaderc)
	$(if $(PYTHONDIR),rm -rf $(call staged,$(PYTHONDIR)/millrace))
	rm -f $(call staged,$(DATADIR)/millrace/batch.schema.json)
	[ ! -d $(call staged,$(DATADIR)/millrace) ] || [ -n "$$(ls -A $(call staged,$(DATADIR)/millrace))" ] || \
		rmdir $(call staged,$(DATADIR)/millrace)
	$(refresh_loader)

dist:
	@tools/package/dist millrace-$(VERSION) $(BUILD)

deb: all
	@$(SETUP) --check deb
	+@MAKE='$(MAKE)' tools/package/deb $(VERSION) $(BUILD)

wheel: $(PYTHON_PACKAGE)
	@$(SETUP) --check wheel
	@$(PYTHON) -B tools/package/make_wheel.py $(BUILD) $(if $(BUNDLE),$(SHADERC_PREFIX))

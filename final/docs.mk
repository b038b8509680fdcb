# The docs' complete examples are linked with the real library.
lint-docs: lib
lint-docs: export WEFT_OPTION_LIBWEFT = $(LIBWEFT_INCLUDES) $(LIBWEFT_A) $(LIBWEFT_LIBS)

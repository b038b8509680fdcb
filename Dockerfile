# The course's tools, for a machine that is not Linux. See docs/setup.md.
FROM debian:12-slim
COPY grading/setup.sh grading/packages.txt /tmp/setup/
RUN sh /tmp/setup/setup.sh && rm -rf /tmp/setup
WORKDIR /weft

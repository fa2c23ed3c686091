FROM python:3.12-slim AS build
COPY requirements.txt /src/
RUN python -m venv /opt/gazedash \
    && /opt/gazedash/bin/pip install --no-cache-dir --no-compile -r /src/requirements.txt
COPY . /src
RUN /opt/gazedash/bin/pip install --no-cache-dir --no-deps /src

FROM python:3.12-slim
COPY --from=build /opt/gazedash /opt/gazedash
ENV PATH=/opt/gazedash/bin:$PATH \
    GAZEDASH_CACHE=/cache \
    GAZEDASH_STUDIES=/studies \
    PYTHONPYCACHEPREFIX=/cache/bytecode
RUN useradd --uid 1000 --no-create-home gazedash \
    && install -d -o gazedash /cache /studies
USER 1000
RUN gazedash precompute --demo
VOLUME /studies
EXPOSE 8050
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8050/health')"]
# Not a loopback address, so it is read-only and demands the token that it prints.
CMD ["gazedash", "serve", "--with-demo", "--host", "0.0.0.0", "--no-browser"]

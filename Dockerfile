# One image for every service, so that the driver and the executors have the same Python.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/peakflow
COPY stack/install.sh stack/pom.xml stack/
# COPY keeps what the checkout has, which may be CRLF, or modes that shut out all but the owner.
RUN sed -i 's/\r$//' stack/* && chmod a+x stack/*.sh
RUN stack/install.sh --servers-only && rm -rf /var/lib/apt/lists/* /root/.m2

COPY requirements.txt .
RUN pip install --no-cache-dir --no-deps --requirement requirements.txt

COPY pyproject.toml README.md LICENSE ./
COPY include include
COPY dags dags
COPY stack stack
RUN sed -i 's/\r$//' stack/* && chmod a+x stack/*.sh && chmod -R a+rX *
RUN pip install --no-cache-dir --no-deps .

# A new volume takes its owner from the folder that it is mounted on.
ENV STACK_STATE=/var/lib/peakflow
RUN useradd --create-home peakflow \
    && cd /var/lib \
    && install --directory --owner peakflow peakflow \
        peakflow/secrets peakflow/postgres peakflow/mariadb \
        peakflow/namenode peakflow/datanode peakflow/airflow
USER peakflow

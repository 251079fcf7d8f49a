FROM python:3.11-slim

# For the Chinese labels of a report's charts.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt /src
RUN useradd --create-home --home-dir /data countersign

USER countersign
WORKDIR /data
ENV COUNTERSIGN_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["countersign"]
CMD ["up", "--host", "0.0.0.0"]

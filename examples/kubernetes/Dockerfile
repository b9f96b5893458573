# From the top of the repository:
#   docker build -f examples/kubernetes/Dockerfile -t mixwell .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /mixwell ./cmd/mixwell

FROM scratch
COPY --from=build /mixwell /mixwell
USER 65532:65532
ENTRYPOINT ["/mixwell"]

package payload

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

// Plain reports whether a Content-Encoding leaves a body as it is.
func Plain(encoding string) bool { return encoding == "" || strings.EqualFold(encoding, "identity") }

// Decode undoes a Content-Encoding, within the same limits as [Read]. For a
// body that was cut short, it also returns what it could decode.
func Decode(body, encoding string, claim func(bytes int) error) (string, error) {
	if Plain(encoding) || body == "" {
		return body, nil
	}
	text, err := decode(body, encoding, claim)
	if err != nil {
		err = fmt.Errorf("decoding the body as %.20q: %w", encoding, err)
	}
	return text, err
}

func decode(body, encoding string, claim func(int) error) (text string, err error) {
	var r io.Reader = strings.NewReader(body)
	switch strings.ToLower(encoding) {
	case "gzip", "x-gzip":
		r, err = gzip.NewReader(r)
	case "deflate":
		r, err = zlib.NewReader(r)
	case "br":
		r = brotli.NewReader(r)
	case "zstd":
		return decodeZstd([]byte(body), claim)
	default:
		err = errors.New("only gzip, zstd, deflate and br are supported")
	}
	if err != nil {
		return "", err
	}
	return Read(r, -1, claim)
}

// decodeZstd decodes straight into a claimed buffer, and starts again with a
// larger one if need be. A streaming decoder would allocate, unclaimed, whatever
// window a few bytes of header ask for.
func decodeZstd(body []byte, claim func(int) error) (string, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return "", err
	}
	defer decoder.Close()
	const block = 128 << 10
	const largest = MaxSize + 2*block
	for claimed, size := 0, max(2*len(body), smallestPiece); claimed < largest; claimed, size = size, 2*size {
		size = min(size, largest)
		if err := claim(size - claimed); err != nil {
			return "", err
		}
		text, err := decoder.DecodeAll(body, make([]byte, 0, size))
		if len(text) > MaxSize {
			break
		}
		// The decoder has several errors for running out of room within a block.
		if outOfRoom := errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(text)+2*block > size; err == nil || !outOfRoom {
			return string(text), err
		}
	}
	return "", ErrTooLarge
}

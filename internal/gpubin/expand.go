package gpubin

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The most that each format can expand by. A larger claim is damage, and must not be allocated.
const (
	maxLZ4Ratio  = 255
	maxZstdRatio = 32 << 10
)

var errWrongSize = errors.New("compressed data does not have its stated size")

func checkExpansion(packed []byte, size, ratio uint64) error {
	if size > maxImage {
		return errTooLarge
	}
	if size == 0 || size > ratio*uint64(len(packed)) {
		return errWrongSize
	}
	return nil
}

func expandLZ4(packed []byte, size uint64) ([]byte, error) {
	if err := checkExpansion(packed, size, maxLZ4Ratio); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	n, err := lz4.UncompressBlock(packed, data)
	if err == nil && n != len(data) {
		err = errWrongSize
	}
	return data, err
}

func expandZstd(packed []byte, size uint64) ([]byte, error) {
	if err := checkExpansion(packed, size, maxZstdRatio); err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(max(size, zstdWindow)))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	data, err := decoder.DecodeAll(packed, nil)
	if err == nil && uint64(len(data)) != size {
		err = errWrongSize
	}
	return data, err
}

// zstdWindow is the window of zstd's usual levels, which the decoder counts against its limit on memory.
const zstdWindow = 8 << 20

func expandZlib(packed []byte, size uint64) ([]byte, error) {
	if size > maxImage {
		return nil, errTooLarge
	}
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(size)+1))
	if err == nil && uint64(len(data)) != size {
		err = errWrongSize
	}
	return data, err
}

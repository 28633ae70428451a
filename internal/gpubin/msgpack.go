package gpubin

import "errors"

// packed is a MessagePack value, of the kinds that AMD's metadata uses. A map keeps its order and its
// repeated keys, which the hash covers: linking several objects repeats amdhsa.kernels.
type packed struct {
	number uint64
	text   string
	items  []packed // of an array; of a map, keys and values in turn
	isMap  bool
}

// maxPackedDepth is well above the five levels that the metadata has.
const maxPackedDepth = 16

var errBadMetadata = errors.New("the metadata is not valid MessagePack")

// decodePacked reads one value and returns what follows. Lengths never cause an allocation ahead of the data.
func decodePacked(data []byte, depth int) (value packed, rest []byte, err error) {
	if len(data) == 0 || depth > maxPackedDepth {
		return value, nil, errBadMetadata
	}
	tag, data := data[0], data[1:]
	width := packedWidth(tag)
	if width < 0 || width > len(data) {
		return value, nil, errBadMetadata
	}
	var n uint64
	for _, b := range data[:width] {
		n = n<<8 | uint64(b)
	}
	data = data[width:]
	switch {
	case tag&0xe0 == 0xa0, tag >= 0xc4 && tag <= 0xc6, tag >= 0xd9 && tag <= 0xdb:
		if width == 0 {
			n = uint64(tag & 0x1f)
		}
		if n > uint64(len(data)) {
			return value, nil, errBadMetadata
		}
		return packed{text: string(data[:n])}, data[n:], nil
	case tag&0xe0 == 0x80, tag >= 0xdc && tag <= 0xdf:
		if width == 0 {
			n = uint64(tag & 0xf)
		}
		if value.isMap = tag < 0x90 || tag >= 0xde; value.isMap {
			n *= 2
		}
		for ; n > 0 && err == nil; n-- {
			var item packed
			item, data, err = decodePacked(data, depth+1)
			value.items = append(value.items, item)
		}
		return value, data, err
	case width == 0:
		n = uint64(tag)
	}
	return packed{number: n}, data, nil
}

// packedWidth is the size of the number or length that follows a tag, or -1 for a tag that is not supported.
func packedWidth(tag byte) int {
	switch tag {
	case 0xc4, 0xcc, 0xd0, 0xd9:
		return 1
	case 0xc5, 0xcd, 0xd1, 0xda, 0xdc, 0xde:
		return 2
	case 0xc6, 0xca, 0xce, 0xd2, 0xdb, 0xdd, 0xdf:
		return 4
	case 0xcb, 0xcf, 0xd3:
		return 8
	case 0xc1, 0xc7, 0xc8, 0xc9, 0xd4, 0xd5, 0xd6, 0xd7, 0xd8:
		return -1
	}
	return 0
}

// field looks up a key of a map. A missing one gives the zero value.
func (p packed) field(key string) packed {
	for i := 0; p.isMap && i+1 < len(p.items); i += 2 {
		if p.items[i].text == key {
			return p.items[i+1]
		}
	}
	return packed{}
}

func (p packed) count(key string) int { return int(p.field(key).number & maxResource) }

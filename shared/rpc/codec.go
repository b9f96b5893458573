package rpc

import (
	"slices"
	"sync"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// codec is gRPC's own, with a shorter way for blocks of draws, which can come at
// a gigabyte a second. The bytes on the wire are the same.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(grpcproto.Name)} }

// The field numbers of WorkRequest.block, Block.epoch and Block.data.
const blockField, epochField, dataField = 3, 1, 2

// blockPrefix returns what comes before the data in a WorkRequest with a Block.
func blockPrefix(epoch uint64, size int) []byte {
	inner := protowire.AppendVarint(protowire.AppendTag(nil, epochField, protowire.VarintType), epoch)
	inner = protowire.AppendVarint(protowire.AppendTag(inner, dataField, protowire.BytesType), uint64(size))
	outer := protowire.AppendVarint(protowire.AppendTag(nil, blockField, protowire.BytesType), uint64(len(inner)+size))
	return append(outer, inner...)
}

// An OutgoingBlock can be sent in place of a WorkRequest with a Block. Its data
// is not copied: it must come from BlockBuffer, and is gRPC's once it is sent.
type OutgoingBlock struct {
	Epoch uint64
	Data  *[]byte
}

// BlockBuffer returns an empty buffer for an OutgoingBlock.
func BlockBuffer() *[]byte { return blockBuffers.Get(0) }

var blockBuffers = &bufferPool{sync.Pool{New: func() any { return new([]byte) }}}

// bufferPool, unlike gRPC's, does not clear what it hands out.
type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get(n int) *[]byte {
	b := p.pool.Get().(*[]byte)
	*b = slices.Grow((*b)[:0], n)[:n]
	return b
}

func (p *bufferPool) Put(b *[]byte) { p.pool.Put(b) }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if b, ok := v.(OutgoingBlock); ok {
		return mem.BufferSlice{mem.SliceBuffer(blockPrefix(b.Epoch, len(*b.Data))), mem.NewBuffer(b.Data, blockBuffers)}, nil
	}
	return c.CodecV2.Marshal(v)
}

// An Inbox can be received into in place of a WorkRequest. A Block's data is then
// valid only until Free.
type Inbox struct {
	Request *mixwellv1.WorkRequest
	buffer  *[]byte
}

// Free gives up the last block received.
func (in *Inbox) Free() {
	if in.buffer != nil {
		blockBuffers.Put(in.buffer)
	}
	*in = Inbox{}
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	in, ok := v.(*Inbox)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	in.Request, in.buffer = &mixwellv1.WorkRequest{}, blockBuffers.Get(data.Len())
	data.CopyTo(*in.buffer)
	if b := parseBlock(*in.buffer); b != nil {
		in.Request.Message = &mixwellv1.WorkRequest_Block{Block: b}
		return nil
	}
	return proto.Unmarshal(*in.buffer, in.Request)
}

// parseBlock returns nil unless b is exactly what Marshal makes of a block.
func parseBlock(b []byte) *mixwellv1.Block {
	var numbers [6]uint64 // tag, length, tag, epoch, tag, length
	data := b
	for i := range numbers {
		v, n := protowire.ConsumeVarint(data)
		if n < 0 {
			return nil
		}
		numbers[i], data = v, data[n:]
	}
	if !slices.Equal(b[:len(b)-len(data)], blockPrefix(numbers[3], len(data))) {
		return nil
	}
	return &mixwellv1.Block{Epoch: numbers[3], Data: data}
}

package workertest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"

	"connectrpc.com/connect"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/gen/workerv1/workerv1connect"
	"github.com/houston/houston/pkg/api"
)

// inMemory serves requests without a socket.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func (h *host) transport() http.RoundTripper {
	_, handler := workerv1connect.NewWorkerServiceHandler(h)
	return inMemory{handler}
}

func (h *host) Poll(ctx context.Context, _ *connect.Request[workerv1.PollRequest]) (*connect.Response[workerv1.PollResponse], error) {
	select {
	case assignment := <-h.offers:
		return connect.NewResponse(&workerv1.PollResponse{Assignments: []*workerv1.Assignment{assignment}}), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*host) Heartbeat(context.Context, *connect.Request[workerv1.HeartbeatRequest]) (*connect.Response[workerv1.HeartbeatResponse], error) {
	return connect.NewResponse(&workerv1.HeartbeatResponse{}), nil
}

func (*host) Attend(ctx context.Context, _ *connect.Request[workerv1.AttendRequest]) (*connect.Response[workerv1.AttendResponse], error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (h *host) Write(_ context.Context, request *connect.Request[workerv1.WriteRequest]) (*connect.Response[workerv1.WriteResponse], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	response := &workerv1.WriteResponse{}
	for _, write := range request.Msg.GetWrites() {
		response.Receipts = append(response.Receipts, h.store(write))
	}
	return connect.NewResponse(response), nil
}

func (h *host) Read(_ context.Context, request *connect.Request[workerv1.ReadRequest]) (*connect.Response[workerv1.ReadResponse], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	response := &workerv1.ReadResponse{Status: workerv1.Status_STATUS_OK}
	switch what := request.Msg.GetWhat().(type) {
	case *workerv1.ReadRequest_History:
		for _, message := range h.script.History {
			response.Messages = append(response.Messages, &workerv1.Message{Role: message.Role, Content: message.Content})
		}
	case *workerv1.ReadRequest_Messages:
		for _, said := range h.script.Messages[what.Messages:] {
			response.Messages = append(response.Messages, &workerv1.Message{Role: api.RoleUser, Content: said})
		}
	case *workerv1.ReadRequest_File:
		response.Content, response.Refusal = find(h.outcome.Files, what.File)
	case *workerv1.ReadRequest_Attachment:
		response.Content, response.Refusal = find(h.script.Attachments, what.Attachment)
	case *workerv1.ReadRequest_Files:
		for _, path := range slices.Sorted(maps.Keys(h.outcome.Files)) {
			response.Files = append(response.Files, &workerv1.File{Path: path, Size: uint32(len(h.outcome.Files[path]))})
		}
	}
	return connect.NewResponse(response), nil
}

func find(files map[string][]byte, name string) ([]byte, *workerv1.Refusal) {
	if content, found := files[name]; found {
		return content, nil
	}
	return nil, &workerv1.Refusal{Message: fmt.Sprintf("no such file: %q", name), NotFound: true}
}

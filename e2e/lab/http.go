package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Probe fails unless a GET of url answers 200.
func Probe(ctx context.Context, url string) error {
	_, err := Fetch(ctx, url)
	return err
}

// Fetch is Probe that returns the answer.
func Fetch(ctx context.Context, url string) ([]byte, error) {
	return ask(ctx, http.MethodGet, url, nil)
}

func ask(ctx context.Context, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

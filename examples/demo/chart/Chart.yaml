apiVersion: v2
name: hello
description: A small chart for the demo, which needs no download
version: 0.1.0

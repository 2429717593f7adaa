# The bundle is the same for every architecture, so it is built once, without emulation.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund
RUN npm run build

# The bundle holds every dependency, and writes nothing to disk.
FROM node:24-slim
WORKDIR /app
COPY --from=build /source/package.json /source/LICENSE ./
COPY --from=build /source/dist dist
COPY --from=build /source/examples examples
RUN ln -s /app/dist/bylaw.js /usr/local/bin/bylaw
# docs/sizing.md explains the size of the young generation.
ENV NODE_ENV=production NODE_OPTIONS=--max-semi-space-size=4 BYLAW_LISTEN_ADDRESS=0.0.0.0
USER 1000:1000
EXPOSE 8000 9443
ENTRYPOINT ["bylaw"]
CMD ["serve", "all"]

{-# LANGUAGE OverloadedStrings #-}

-- | A JSON service on loopback, and a client that loads it.
--
-- > WebService leaky | fixed    prints "port N" and "ready", and serves until its input ends
-- > WebService load PORT        prints "ready", and sends requests until its input ends
--
-- The leaky service never expires sessions, updates its statistics lazily, and forks a watcher for
-- each login that never ends.
module Main (main) where

import Control.Concurrent (forkIO, threadDelay)
import Control.Concurrent.STM
import Control.Exception (bracket, evaluate)
import Control.Monad (forM_, forever, unless, void, when)
import Data.Aeson (FromJSON (..), decode, encode, object, withObject, (.:), (.=))
import qualified Data.ByteString.Char8 as Bytes
import Data.HashMap.Strict (HashMap)
import qualified Data.HashMap.Strict as HashMap
import Data.IORef (IORef, atomicModifyIORef, atomicModifyIORef', newIORef)
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Data.Text (Text)
import qualified Data.Text as Text
import Network.HTTP.Types (status200, status400)
import Network.Socket
import Network.Socket.ByteString (recv, sendAll)
import Network.Wai (Application, responseLBS, strictRequestBody)
import Network.Wai.Handler.Warp (defaultSettings, openFreePort, runSettingsSocket)
import System.Environment (getArgs)
import System.IO (BufferMode (..), hSetBuffering, stdout)

data Session = Session {user :: !Text, basket :: ![Int]}

instance FromJSON Session where
  parseJSON = withObject "Session" $ \fields -> Session <$> fields .: "user" <*> fields .: "basket"

data Statistics = Statistics {requestCount :: !Int, itemCount :: !Int}

data App = App
  { isLeaky :: Bool
  , catalog :: TVar (Map Int Text)
  , sessions :: TVar (HashMap Int Session)
  , nextSessionId :: TVar Int
  , statistics :: IORef Statistics
  , isClosing :: TVar Bool
  }

maxSessionCount :: Int
maxSessionCount = 500

newApp :: Bool -> IO App
newApp leaky =
  App leaky
    <$> (newTVarIO $! Map.fromList [(item, Text.pack (show item)) | item <- [1 .. 30000]])
    <*> newTVarIO HashMap.empty
    <*> newTVarIO 0
    <*> newIORef (Statistics 0 0)
    <*> newTVarIO False
{-# NOINLINE newApp #-}

addSession :: App -> Session -> STM Int
addSession app session = do
  sessionId <- stateTVar (nextSessionId app) (\next -> let following = next + 1 in following `seq` (next, following))
  modifyTVar' (sessions app) (HashMap.insert sessionId session)
  unless (isLeaky app) $ modifyTVar' (sessions app) (HashMap.delete (sessionId - maxSessionCount))
  pure sessionId

countRequest :: App -> Int -> IO ()
countRequest app items = modify (statistics app) $ \old ->
  (Statistics (requestCount old + 1) (itemCount old + items), ())
  where
    modify = if isLeaky app then atomicModifyIORef else atomicModifyIORef'

watchSession :: App -> Int -> IO ()
watchSession app sessionId = do
  atomically $ do
    closing <- readTVar (isClosing app)
    check (closing || not (isLeaky app))
  void (evaluate sessionId)
{-# NOINLINE watchSession #-}

serveRequest :: App -> Application
serveRequest app request respond = do
  body <- strictRequestBody request
  case decode body of
    Nothing -> respond (responseLBS status400 [] "")
    Just session -> do
      sessionId <- atomically (addSession app session)
      countRequest app $! length (basket session)
      when (sessionId `mod` 10 == 0) $ void (forkIO (watchSession app sessionId))
      names <- readTVarIO (catalog app)
      respond . responseLBS status200 [] . encode $
        object ["user" .= user session, "items" .= map (`Map.lookup` names) (basket session)]

runService :: Bool -> IO ()
runService leaky = do
  app <- newApp leaky
  (port, listener) <- openFreePort
  _ <- forkIO (runSettingsSocket defaultSettings listener (serveRequest app))
  putStrLn ("port " ++ show port)

sendLogin :: Socket -> Int -> IO ()
sendLogin connection number = do
  let body = "{\"user\":\"user-" ++ show number ++ "\",\"basket\":" ++ show [number .. number + 4] ++ "}"
  sendAll connection . Bytes.pack $
    "POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: " ++ show (length body) ++ "\r\n\r\n" ++ body
  receiveResponse ""
  where
    receiveResponse received = unless ("0\r\n\r\n" `Bytes.isSuffixOf` received) $ do
      chunk <- recv connection 4096
      when (Bytes.null chunk) $ ioError (userError "the service closed the connection")
      receiveResponse (received <> chunk)

connectToService :: PortNumber -> IO Socket
connectToService port = do
  connection <- socket AF_INET Stream defaultProtocol
  connect connection (SockAddrInet port (tupleToHostAddress (127, 0, 0, 1)))
  pure connection

-- | 16 busy clients that reconnect, and 300 that stay idle after one request.
runLoad :: PortNumber -> IO ()
runLoad port = do
  forM_ [1 .. 300] $ \number -> do
    connection <- connectToService port
    forkIO . forever $ sendLogin connection number >> threadDelay 20000000
  forM_ [1 .. 16] $ \client -> forkIO . forever . bracket (connectToService port) close $ \connection ->
    forM_ [1 .. 20 + client] $ \number -> sendLogin connection number >> threadDelay 5000

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  case arguments of
    ["load", port] -> runLoad (read port)
    _ -> runService (arguments == ["leaky"])
  putStrLn "ready"
  void (getContents >>= evaluate . length)

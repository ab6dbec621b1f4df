-- | A record with each kind of field that a root's path can pass through.
module Main (main, settings, (</>)) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign hiding (void)
import GHC.Conc
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

data Server = Server
  { port :: !Int
  , origin :: {-# UNPACK #-} !Span
  , boxedRef :: IORef Pair
  , unpackedRef :: {-# UNPACK #-} !(IORef Pair)
  , fullMVar :: MVar Pair
  , emptyMVar :: MVar Pair
  , nested :: TVar (IORef Pair)
  , pending :: Pair
  , handler :: Int -> Int
  , (<//>) :: Pair
  }

data Span = Span {start :: !Int, note :: String}

data Pair = Pair Char Bool

data Ratio = Char :/: Char

newtype Slot = Slot (Maybe Char)

data Job = Job {result :: Slot}

settings, (</>) :: Pair
settings = Pair 's' True
(</>) = Pair '/' False
{-# NOINLINE settings #-}
{-# NOINLINE (</>) #-}

makePair :: Int -> Char -> Pair
makePair count letter = Pair letter $! even count
{-# NOINLINE makePair #-}

makeJob :: Maybe Char -> IO Job
makeJob = evaluate . Job . Slot
{-# NOINLINE makeJob #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  zero <- evaluate . length =<< getArgs
  let pair = evaluate . makePair zero
  server <-
    Server (8080 + zero) (Span (7 + zero) [])
      <$> (newIORef =<< pair 'a')
      <*> (newIORef =<< pair 'b')
      <*> (newMVar =<< pair 'c')
      <*> newEmptyMVar
      <*> (newTVarIO =<< newIORef =<< pair 'd')
      <*> pure (makePair zero 'e')
      <*> pure (+ zero)
      <*> pair 'f'
  pointer <- newStablePtr $! server
  _ <- newStablePtr =<< mapM makeJob [Just 'x', Nothing, Just 'y']
  _ <- newStablePtr ('1' :/: '2')
  thread <- myThreadId
  labelThread thread "main/1"
  performMajorGC
  putStrLn ("server sp:" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr))
  putStrLn "ready"
  void (evaluate . length =<< getContents)
